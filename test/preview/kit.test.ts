import { expect, test } from "vitest";
import { databaseFiles } from "../support/database-files.ts";
import { expensesApp } from "../support/expenses-app.ts";
import { appWith, check, expectSound, home, previewsForFile } from "./apps.ts";

const previews = previewsForFile();

test("an app that is written from shadcn/ui habit passes every gate", async () => {
  await expectSound(previews, appWith({ ...databaseFiles(expensesApp.sql), ...expensesApp.files }));
});

test("a prop that a part lacks is named first", async () => {
  const code = `import { Badge } from "@/components/ui/badge";
    export const Home = () => <Badge tone="loud">New</Badge>;`;
  expect((await check(previews, appWith(home(code)))).text).toContain(
    ':2: This component has no prop "tone"',
  );
});
