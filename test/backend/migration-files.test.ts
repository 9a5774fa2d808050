// @tags quick
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { byVersion, migrationName, nextVersion } from "../../src/backend/migration-files.ts";

test("versions are distinct and rising, whatever the clock does", () => {
  const times = fc.array(fc.integer({ min: -3000, max: 3000 }), { maxLength: 20 });
  const first = fc.constantFrom(
    "1",
    "20261231235959",
    "20269999999999",
    "99991231235959",
    "999999999999999999",
  );
  const rises = (version, offsets) => {
    const taken = [{ version }];
    for (const offset of offsets) {
      const next = nextVersion(taken, Date.UTC(2027, 0, 1) + offset);
      expect(BigInt(next)).toBeGreaterThan(BigInt(taken.at(-1).version));
      taken.push({ version: next });
    }
  };
  fc.assert(fc.property(first, times, rises), { seed: 1 });
});

test("a version that is only a date has its place among the timestamps", () => {
  const versions = ["2", "10", "20260207113238", "20260215", "20260215090000"];
  const shuffled = versions.toReversed().map((version) => ({ version }));
  expect(shuffled.sort(byVersion).map(({ version }) => version)).toEqual(versions);
});

test.for([
  ["Créer les Notes", "creer_les_notes"],
  ["../../x.sql", "x"],
  ["20240101000000_add-tags.sql", "add_tags"],
  ["笔记", "migration"],
])("the name %s becomes %s", ([spelled, name]) => {
  expect(migrationName(spelled)).toBe(name);
});
