import { once } from "node:events";
import { serve } from "@hono/node-server";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { afterAll, expect, test } from "vitest";
import { findBrowser } from "../../src/browser/find-browser.ts";
import { appWith, home, previewsForFile } from "./apps.ts";

const previews = previewsForFile();
const app = appWith(
  home(`import { useState } from "react";
import { Link } from "react-router";
import { Alert } from "./ui/alert";
import { Badge } from "./ui/badge";
import { Button } from "./ui/button";
import { Card, CardContent, CardDescription, CardHeader, CardTitle } from "./ui/card";
import { Checkbox } from "./ui/checkbox";
import { Dialog } from "./ui/dialog";
import { Input } from "./ui/input";
import { Label } from "./ui/label";
import { Progress } from "./ui/progress";
import { Select } from "./ui/select";
import { Tabs, TabsContent, TabsList, TabsTrigger } from "./ui/tabs";
export function Home() {
  const [open, setOpen] = useState(false);
  return <main className="mx-auto max-w-xl space-y-4 p-6"><title>Kit</title><h1>Kit</h1>
    <Button variant="destructive" onClick={() => { throw new Error("boom"); }}>Break</Button>
    <Button onClick={() => setOpen(true)}>Open</Button> <Link to="/next?a=1">Next</Link>
    <Dialog open={open} onOpenChange={setOpen} title="Sure?">Inside</Dialog>
    <Card><CardHeader><CardTitle>Profile</CardTitle><CardDescription>About you</CardDescription></CardHeader>
      <CardContent className="grid gap-3"><Label>Name<Input /></Label><Label><Checkbox /> Public</Label>
        <Label>Plan<Select><option>Free</option></Select></Label><Progress value={40} aria-label="Done" /></CardContent></Card>
    {(["default", "secondary", "success", "warning", "destructive"] as const).map((v) => <Badge key={v} variant={v}>{v}</Badge>)}
    <Alert variant="destructive">Failed</Alert>
    <Tabs defaultValue="a"><TabsList><TabsTrigger value="a">A</TabsTrigger><TabsTrigger value="b">B</TabsTrigger></TabsList>
      <TabsContent value="a">First</TabsContent><TabsContent value="b">Second</TabsContent></Tabs>
  </main>;
}`),
);

const server = serve({
  hostname: "127.0.0.1",
  port: 0,
  fetch(request) {
    if (new URL(request.url).hostname === "app.localhost") {
      return previews.serve(app, request, { studioOrigins: [origin("studio")] });
    }
    const page = `<script>seen = []; onmessage = (event) => seen.push(event.data)</script>
      <iframe src="${origin("app")}" width="900" height="600"></iframe>`;
    return new Response(page, { headers: { "content-type": "text/html" } });
  },
});
await once(server, "listening");
const origin = (name) => `http://${name}.localhost:${server.address().port}`;
const browser = await chromium.launch({ executablePath: findBrowser(process.env.STAGEWRIGHT_BROWSER) });
afterAll(async () => {
  await browser.close();
  server.close();
});

async function open(name) {
  const page = await browser.newPage();
  await page.goto(origin(name));
  return page;
}

const startPicking = (page) =>
  page.evaluate('frames[0].postMessage({ source: "stagewright", type: "pick", on: true }, "*")');

test("the studio hears of errors, navigation and picked elements, by source line", async () => {
  const page = await open("studio");
  const frame = page.frameLocator("iframe");
  const heard = (message) =>
    expect
      .poll(() => page.evaluate("seen"), { timeout: 10_000 })
      .toContainEqual({ source: "stagewright", ...message });
  await frame.getByText("Break").click();
  await heard({
    type: "error",
    message: "boom",
    stack: expect.stringContaining("src/components/Home.tsx:17"),
  });
  await frame.getByText("Next").click();
  await heard({ type: "location", path: "/next?a=1" });
  await startPicking(page);
  await frame.getByText("Open").click();
  await heard({ type: "picked", file: "src/components/Home.tsx", line: 18, tag: "button", text: "Open" });
  expect(await frame.getByText("Inside").count()).toBe(0);
});

test("another site that frames a preview hears nothing and controls nothing", async () => {
  const page = await open("stranger");
  const frame = page.frameLocator("iframe");
  await frame.getByText("Break").click();
  await startPicking(page);
  await frame.getByText("Open").click();
  await frame.getByText("Inside").waitFor();
  expect(await page.evaluate("seen")).toEqual([]);
});

test("the kit works by keyboard", async () => {
  const page = await open("app");
  await page.getByText("Open").press("Enter");
  await page.getByRole("dialog", { name: "Sure?" }).waitFor();
  await page.keyboard.press("Escape");
  await page.getByText("Inside").waitFor({ state: "detached" });
  await expect.poll(() => page.evaluate("document.activeElement.textContent")).toBe("Open");
  await page.getByRole("tab", { name: "A" }).press("ArrowLeft");
  await expect.poll(() => page.getByRole("tabpanel").textContent()).toBe("Second");
});

test.each(["light", "dark"])("the kit has no accessibility violations in %s", async (scheme) => {
  const page = await open("app");
  await page.getByText("First").waitFor();
  await page.addStyleTag({ content: "* { transition: none !important }" });
  await page.evaluate(`document.documentElement.className = "${scheme}"`);
  await page.evaluate(axe.source);
  expect(
    await page.evaluate(
      "axe.run().then(({ violations }) => violations.map(({ id, nodes }) => [id, nodes[0].html]))",
    ),
  ).toEqual([]);
});
