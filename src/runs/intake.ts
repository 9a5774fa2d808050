import { randomUUID } from "node:crypto";
import pLimit from "p-limit";
import { loadRecording } from "../agents/replay.ts";
import type { ContinueRequest, EditRequest, ScaffoldRequest } from "../api/runs.ts";
import { RequestError } from "../errors.ts";
import { checkUsable } from "../preview/usable-template.ts";
import { titleFrom } from "../projects/naming.ts";
import { DEFAULT_TEMPLATE, type Project } from "../projects/projects.ts";
import { checkedImage, loadImages, saveImages } from "./attachments.ts";
import type { Idempotency, RunRecord } from "./records.ts";
import type { RunServices } from "./run-services.ts";
import { type RunRequest, runSpec } from "./run-spec.ts";
import type { Runs } from "./runs.ts";

/** Turns requests into queued runs. Nothing is stored for a request that is refused. */
export class Intake {
  readonly #services: RunServices;
  readonly #runs: Runs;
  // Two copies of one request that arrive together must not both find the key unused.
  readonly #oneKeyedAtATime = pLimit(1);

  constructor(services: RunServices, runs: Runs) {
    this.#services = services;
    this.#runs = runs;
  }

  scaffold({ template, ...request }: ScaffoldRequest, key?: Idempotency): Promise<RunRecord> {
    const title = titleFrom(this.#services.redact(request.prompt));
    return this.#once(key, () => this.#startProject(title, template, request, key));
  }

  async demo(key?: Idempotency): Promise<RunRecord> {
    const { title, prompt } = await loadRecording();
    return this.#once(key, () => this.#startProject(title, undefined, { prompt, agent: "replay" }, key));
  }

  edit(projectId: string, request: EditRequest, key?: Idempotency): Promise<RunRecord> {
    return this.#once(key, async () => {
      const project = await this.#services.projects.get(projectId);
      await checkUsable(this.#services.toolServices.previews, project.template);
      const kind = (await project.repository.head()) ? "edit" : "scaffold";
      return this.#accept(kind, request, key, async () => project);
    });
  }

  continue(runId: string, request: ContinueRequest, key?: Idempotency): Promise<RunRecord> {
    return this.#once(key, async () => {
      const { records, projects, blobs } = this.#services;
      const earlier = await records.get(runId);
      if (earlier.status !== "failed" && earlier.status !== "cancelled") {
        const message = `Only a failed or cancelled run can be continued, and this one is ${earlier.status}. Start an edit instead.`;
        throw new RequestError(409, "not_continuable", message);
      }
      const { kind, agent, profile, mode, supervised, webFetch, mcpServers } = earlier.spec;
      const role = earlier.progress.role ?? earlier.spec.firstRole ?? undefined;
      const prompt = [earlier.spec.prompt, request.prompt].filter(Boolean).join("\n\n");
      const images = await loadImages(blobs, earlier);
      const resumed = {
        agent,
        profile,
        mode,
        supervised,
        webFetch,
        mcpServers,
        role,
        images,
        ...request,
        prompt,
        continues: earlier.id,
      };
      return this.#accept(kind, resumed, key, () => projects.get(earlier.projectId));
    });
  }

  #startProject(
    title: string,
    name: string | undefined,
    request: RunRequest,
    key?: Idempotency,
  ): Promise<RunRecord> {
    const { projects } = this.#services;
    const template = projects.template(name ?? DEFAULT_TEMPLATE);
    return this.#accept("scaffold", request, key, async () => {
      await checkUsable(this.#services.toolServices.previews, template);
      return projects.create(title, template);
    });
  }

  async #accept(
    kind: "scaffold" | "edit",
    request: RunRequest,
    key: Idempotency | undefined,
    getProject: () => Promise<Project>,
  ): Promise<RunRecord> {
    const images = (request.images ?? []).map(checkedImage);
    const spec = runSpec(kind, { ...request, images }, this.#services);
    const project = await getProject();
    const id = randomUUID();
    await saveImages(this.#services.blobs, { id, projectId: project.id }, images);
    const record = await this.#services.records.insert(id, project.id, spec, key);
    await this.#runs.enqueue(record, project);
    return record;
  }

  #once(key: Idempotency | undefined, start: () => Promise<RunRecord>): Promise<RunRecord> {
    return key
      ? this.#oneKeyedAtATime(async () => (await this.#services.records.replayOf(key)) ?? start())
      : start();
  }
}
