import { randomUUID } from "node:crypto";
import type { Account } from "../../api/accounts.ts";
import { type ContinueRequest, type EditRequest, MAX_IMAGES, type ScaffoldRequest } from "../../api/runs.ts";
import { RequestError } from "../../platform/errors.ts";
import { unstorableFault } from "../../platform/policy/path-spelling.ts";
import type { Fence } from "../../platform/store/database.ts";
import type { Lock } from "../../platform/store/turns.ts";
import { checkUsable } from "../../preview/usable-template.ts";
import { titleFrom } from "../../projects/naming.ts";
import { DEFAULT_TEMPLATE, type Project } from "../../projects/projects.ts";
import type { Template } from "../../projects/templates.ts";
import { filesAt } from "../../projects/versions.ts";
import { loadRecording } from "../agents/replay.ts";
import { checkedImage, loadImages, saveImages } from "../record/attachments.ts";
import { type Idempotency, type RunRecord, RunRecords } from "../record/records.ts";
import type { RunServices } from "../run-services.ts";
import { type RunRequest, runSpec, type SpecServices } from "./run-spec.ts";
import type { Runs } from "./runs.ts";

/** Who asks for a run. The administrator has no account. A member comes with the owner's. */
export type Caller = {
  account?: Account;
  member?: { id: string; name: string };
  idempotency?: Idempotency;
  a2aContext?: string;
};

type Services = SpecServices &
  Pick<RunServices, "projects" | "records" | "blobs" | "locks" | "quotas" | "previews">;

type Order = {
  kind: "scaffold" | "edit";
  request: RunRequest;
  target: Project | { title: string; template: Template };
};

/** A push can bring names that git holds and a stage can't. */
async function checkFitsOnDisk(project: Project): Promise<void> {
  const fault = unstorableFault((await filesAt(project)).files.keys());
  if (fault) {
    throw new RequestError(409, "name_too_long", fault);
  }
}

/** Turns requests into queued runs. Nothing is stored for a request that is refused. */
export class Intake {
  readonly #services: Services;
  readonly #runs: Runs;

  constructor(services: Services, runs: Runs) {
    this.#services = services;
    this.#runs = runs;
  }

  scaffold(
    { template = DEFAULT_TEMPLATE, ...request }: ScaffoldRequest,
    caller: Caller = {},
  ): Promise<RunRecord> {
    const { projects, redact } = this.#services;
    return this.#take(caller, async () => {
      return {
        kind: "scaffold",
        request,
        target: { title: titleFrom(redact(request.prompt)), template: projects.template(template) },
      };
    });
  }

  demo(caller: Caller = {}): Promise<RunRecord> {
    return this.#take(caller, async () => {
      const { title, prompt } = await loadRecording();
      const template = this.#services.projects.template(DEFAULT_TEMPLATE);
      return { kind: "scaffold", request: { prompt, agent: "replay" }, target: { title, template } };
    });
  }

  edit(projectId: string, request: EditRequest, caller: Caller = {}): Promise<RunRecord> {
    return this.#take(caller, async () => {
      const { projects, records, blobs } = this.#services;
      const project = await projects.get(projectId);
      // What follows a plan is about the pictures that the plan was made from.
      const [last] = await records.ofProject(project.id, 1);
      const followsPlan = last?.spec.mode === "plan" && last.status === "succeeded";
      const images = followsPlan && !request.images?.length ? await loadImages(blobs, last) : request.images;
      return {
        kind: (await project.repository.head()) ? "edit" : "scaffold",
        request: { ...request, images, supervised: request.supervised ?? project.preferences?.supervised },
        target: project,
      };
    });
  }

  continue(runId: string, changes: ContinueRequest, caller: Caller = {}): Promise<RunRecord> {
    return this.#take(caller, async () => {
      const { records, projects, blobs } = this.#services;
      const earlier = await records.get(runId);
      if (earlier.status !== "failed" && earlier.status !== "cancelled") {
        const message = `Only a failed or cancelled run can be continued, and this one is ${earlier.status}. Start an edit instead.`;
        throw new RequestError(409, "not_continuable", message);
      }
      const project = await projects.get(earlier.projectId);
      const {
        kind,
        limits: _spent,
        author: _author,
        memberId: _memberId,
        model,
        isModelNamed,
        firstRole,
        ...same
      } = earlier.spec;
      const keepsRole =
        (changes.profile ?? same.profile) === same.profile && (changes.mode ?? same.mode) === same.mode;
      const request = {
        ...same,
        // The owner may have chosen another since. A model that was asked for by name stays, unless it failed.
        model: isModelNamed && earlier.progress.reason !== "model_error" ? (model ?? undefined) : undefined,
        supervised: same.supervised || project.preferences?.supervised,
        role: keepsRole ? (earlier.progress.role ?? firstRole ?? undefined) : undefined,
        ...changes,
        images: [...(await loadImages(blobs, earlier)), ...(changes.images ?? [])].slice(-MAX_IMAGES),
        prompt: [same.prompt, changes.prompt].filter(Boolean).join("\n\n"),
        continues: earlier.id,
      };
      return { kind, request, target: project };
    });
  }

  /** Runs `work` on a project that has no active run, and starts none meanwhile. */
  whileIdle<Result>(projectId: string, work: (lock: Lock) => Promise<Result>): Promise<Result> {
    const { locks, projects, records } = this.#services;
    return locks.take(`runs of ${projectId}`, async (lock) => {
      await projects.get(projectId);
      await records.checkIdle(projectId);
      return work(lock);
    });
  }

  #take(caller: Caller, order: () => Promise<Order>): Promise<RunRecord> {
    const { records, locks } = this.#services;
    const take = async (lock?: Lock) => {
      const repeated = caller.idempotency && (await records.replayOf(caller.idempotency));
      return repeated ?? this.#accept(await order(), caller, lock);
    };
    // Requests that arrive together must not all find a key unused, or a limit not yet reached.
    const shared = caller.account?.id ?? caller.idempotency?.key;
    return shared ? locks.take(`intake ${shared}`, take) : take();
  }

  async #accept({ kind, request, target }: Order, caller: Caller, lock?: Lock): Promise<RunRecord> {
    const { projects, records, blobs, quotas, previews, locks } = this.#services;
    const { account, member, idempotency, a2aContext } = caller;
    const images = (request.images ?? []).map(checkedImage);
    const spec = {
      ...(await runSpec(kind, { ...request, images }, this.#services)),
      author: member?.name ?? account?.name ?? null,
      memberId: member?.id ?? null,
    };
    await checkUsable(previews, target.template);
    if ("id" in target) {
      await records.isAnothersTurn(target.id, spec.memberId);
      await checkFitsOnDisk(target);
    }
    if ((account || member) && spec.mcpServers.length > 0) {
      throw new RequestError(
        403,
        "admin_only",
        "MCP servers act with the operator's keys, so only the administrator may select them.",
      );
    }
    if (account) {
      // A team's agent can ask the model even when it is external itself.
      const usesModel = spec.agent === "builtin" || spec.firstRole !== null;
      await quotas.checkMayStartRun(account, await records.activeCount(account.id), usesModel);
    }

    const id = randomUUID();
    const accountId = "id" in target ? target.accountId : (account?.id ?? null);
    const enqueue = async (projectId: string, first: Fence, awaitsTurn = false) => {
      await saveImages(blobs, { id, projectId }, images);
      return this.#runs.enqueue({ accountId, awaitsTurn }, async (transaction) => {
        await lock?.fence(transaction);
        await first(transaction);
        const record = await RunRecords.insert(transaction, { id, projectId, spec, idempotency, awaitsTurn });
        if (a2aContext) {
          await transaction
            .updateTable("runs")
            .set({ context_id: a2aContext })
            .where("id", "=", id)
            .execute();
        }
        return record;
      });
    };
    let record: RunRecord | undefined;
    if ("id" in target) {
      record = await locks.take(`runs of ${target.id}`, async ({ fence }) => {
        await projects.get(target.id);
        return enqueue(target.id, fence, await records.isAnothersTurn(target.id, spec.memberId));
      });
    } else {
      await projects.create(target.title, target.template, account?.id, async (projectId, insertProject) => {
        record = await enqueue(projectId, insertProject);
      });
    }
    if (accountId) {
      await quotas.record(accountId, { runs: 1 });
    }
    return record as RunRecord;
  }
}
