// Files are often dated wrongly, so a statement may come before the table or function that it needs.
import { wordsIn } from "../catalog/mentions.ts";
import { namesIn, nodesOf } from "../sql/tree.ts";
import type { Migration } from "./migration.ts";
import { type ReplayDatabase, replayFile, type Skipped } from "./replay.ts";

/**
 * After a file, tries again the earlier statements that lacked what it names, and gives those still skipped. Doing
 * it at once, and not after the last file, lets later files change or drop what they make.
 */
export async function retryAfter(
  database: ReplayDatabase,
  file: Migration,
  earlier: Skipped[],
): Promise<Skipped[]> {
  if (!earlier.some(({ waitsFor }) => waitsFor)) {
    return earlier;
  }
  const words = wordsIn(file.sql);
  const dropped = nodesOf(file.statements, "DropStmt").flatMap(({ objects = [] }) =>
    objects.map((object) =>
      namesIn("ObjectWithArgs" in object ? object.ObjectWithArgs.objname : object).at(-1),
    ),
  );
  const left: Skipped[] = [];
  for (const each of earlier) {
    const { statement, waitsFor } = each;
    const made = [
      ...nodesOf(statement, "CreatePolicyStmt").map(({ policy_name }) => policy_name),
      ...nodesOf(statement, "CreateTrigStmt").map(({ trigname }) => trigname),
    ];
    if (!statement || !waitsFor || [waitsFor, ...made].some((name) => dropped.includes(name))) {
      left.push({ ...each, waitsFor: undefined });
    } else if (words.has(waitsFor.toLowerCase())) {
      const alone = { ...file, name: each.file, statements: [statement], flaws: [] };
      const again = await replayFile(database, alone, "old");
      left.push(...again);
      for (const word of again.length === 0 ? wordsIn(statement.text) : []) {
        words.add(word);
      }
    } else {
      left.push(each);
    }
  }
  return left;
}
