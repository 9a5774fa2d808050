// Publishes a folder and one function over A2A, calls one of each, and stops.
import { Agent, filesystemServer } from "stagewright";
import { z } from "zod";

const agent = new Agent({ name: "Librarian" });
agent.registerMcp("files", filesystemServer({ root: "." }));
agent.defineCapability({
  name: "count_words",
  description: "Count the words of a text.",
  input: z.object({ text: z.string() }),
  handler: ({ text }) => ({ words: text.trim().split(/\s+/).length }),
});
const { url, token } = await agent.start();

async function call(skill, data) {
  const message = {
    messageId: crypto.randomUUID(),
    role: "ROLE_USER",
    parts: [{ data }],
    metadata: { skill },
  };
  const response = await fetch(`${url}/a2a`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json", "a2a-version": "1.0" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "SendMessage", params: { message } }),
  });
  return (await response.json()).result.task.artifacts[0].parts[0].text;
}

console.log(await call("count_words", { text: "one two three" }));
console.log(await call("files_list_directory", { path: "." }));
await agent.stop();
