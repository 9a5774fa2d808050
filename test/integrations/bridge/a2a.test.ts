import { randomUUID } from "node:crypto";
import { ListTasksRequest, ListTasksResponse } from "@a2a-js/sdk";
import { afterAll, expect, test } from "vitest";
import { a2aClient } from "../../support/a2a.ts";
import { done, startFakeAnthropic } from "../../support/fake-anthropic.ts";
import { startTestService, TOKEN } from "../../support/service.ts";

const model = await startFakeAnthropic();
afterAll(() => model.close());
const service = await startTestService(model.env);
const a2a = await a2aClient(service.url, TOKEN);

function plan(more = {}) {
  model.script([done("A plan")]);
  return a2a.send([{ text: "An app" }, { data: { mode: "plan" } }], more);
}
const list = async (filter) =>
  ListTasksResponse.toJSON(await a2a.client.listTasks(ListTasksRequest.fromJSON(filter)));
const idsIn = ({ tasks = [] }) => tasks.map(({ id }) => id);

test("a client's own context is kept, and its next message goes to the same project", async () => {
  const contextId = "Café conversation 1";
  const [first, second] = [await plan({ contextId }), await plan({ contextId })];
  expect([first.contextId, second.contextId]).toEqual([contextId, contextId]);
  const { projectId } = await service.api.run(first.id);
  expect((await service.api.run(second.id)).projectId).toBe(projectId);
  expect((await a2a.client.getTask({ id: first.id })).contextId).toBe(contextId);
  await expect(plan({ contextId: "a \0" })).rejects.toThrow("printable");
  await expect(plan({ taskId: first.id, contextId: "other" })).rejects.toThrow("in the context");
});

test("tasks are listed latest first, by context, state and time, in pages", async () => {
  const contextId = randomUUID();
  const first = await plan({ contextId });
  const call = await a2a.send([{ data: {} }], { contextId, metadata: { skill: "check_sql" } });
  const last = await plan({ contextId });
  const elsewhere = await plan();

  const page = await list({ contextId, pageSize: 2 });
  expect([idsIn(page), page.totalSize]).toEqual([[last.id, call.id], 3]);
  expect(page.tasks[0].artifacts).toBeUndefined();
  const rest = await list({ contextId, pageSize: 2, pageToken: page.nextPageToken, includeArtifacts: true });
  expect([idsIn(rest), rest.nextPageToken]).toEqual([[first.id], undefined]);
  expect(rest.tasks[0].artifacts).toEqual(first.artifacts);
  expect(idsIn(await list({ contextId, status: "TASK_STATE_COMPLETED" }))).toEqual([last.id, first.id]);
  expect(idsIn(await list({ statusTimestampAfter: last.status.timestamp }))).toEqual([elsewhere.id, last.id]);
  expect(idsIn(await list({ contextId: elsewhere.contextId }))).toEqual([elsewhere.id]);
  for (const wrong of [{ pageSize: 101 }, { pageToken: "made-up" }, { statusTimestampAfter: "today" }]) {
    await expect(list(wrong)).rejects.toThrow(Object.keys(wrong)[0]);
  }
});

test("a malformed request is the caller's error, never an internal one", async () => {
  for (const body of ["null", "1", '"text"', "[]"]) {
    const response = await service.post("/a2a", body);
    expect([response.status, (await response.json()).error.code]).toEqual([400, -32600]);
  }
  const methods = ["SendMessage", "GetTask", "CancelTask", "ListTasks", "message/send", "tasks/get"];
  const faults = [];
  for (const method of methods) {
    for (const params of [
      null,
      [],
      { id: {} },
      { message: null },
      { message: 1 },
      { message: { parts: [null] } },
    ]) {
      const { error } = await (await service.post("/a2a", { jsonrpc: "2.0", id: 1, method, params })).json();
      if (error?.code === -32603 || /Cannot read|is not a function|not iterable/.test(error?.message)) {
        faults.push([method, params, error]);
      }
    }
  }
  expect(faults).toEqual([]);
});
