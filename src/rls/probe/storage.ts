import { USER } from "../app/queries.ts";
import { mightAllow } from "../catalog/catalog.ts";
import { literalsIn } from "../catalog/mentions.ts";
import type { Fault } from "../faults.ts";
import { isMeantToBePublic } from "../intent/files.ts";
import { FILE_NAME, FILE_PATH } from "../names.ts";
import { primaryKey } from "../seed/links.ts";
import type { Person } from "../seed/people.ts";
import { insertSql, type Row, readRows, removeRows, type Values, without } from "../seed/rows.ts";
import { arrayOf } from "../seed/values.ts";
import { ADMIN } from "../shadow/shadow.ts";
import { permits } from "../sql/openings.ts";
import { literal } from "../sql/quote.ts";
import { asOrdinaryOwner } from "./authorship.ts";
import { declaration } from "./findings.ts";
import { prefixesOf } from "./lookalikes.ts";
import { FAILS, policyAnswers, probeOncePerAnswer } from "./policy-answers.ts";
import { type Reach, type Scene, type Target, writeAs } from "./scene.ts";
import { roleOf, visibleRows } from "./visibility.ts";
import { writeBlind } from "./writes.ts";

export interface Bucket {
  id: string;
  isPublic: boolean;
}

/** The buckets in the database, and those that policies name: many are made in the dashboard. */
export function findBuckets(scene: Scene): Bucket[] {
  const { shadow, model } = scene;
  const text = model.objects.policies.map((policy) => policy.text).join("\n");
  const named = literalsIn((text.match(/bucket_id = (?:ANY \(ARRAY\[.*?\]|'[^']*')/g) ?? []).join(" "));
  const stored = readRows(shadow, model.buckets);
  const unnamed = stored.length + named.length === 0 && (text !== "" || !model.objects.rls) ? ["*"] : [];
  for (const id of [...named, ...unnamed]) {
    shadow.write(ADMIN, `${insertSql(model.buckets, { id, name: id })} on conflict do nothing`, false);
  }
  removeRows(shadow, model.objects, readRows(shadow, model.objects));
  return readRows(shadow, model.buckets).map(({ values }) => ({
    id: values.id ?? "",
    isPublic: values.public === "true",
  }));
}

export function publicBuckets(scene: Scene, buckets: Bucket[]): Fault[] {
  const { openings } = scene;
  return buckets
    .filter(({ id, isPublic }) => isPublic && !permits(openings, `storage:${id}`, "read", false))
    .map(({ id }) => {
      const object = `storage:${id}`;
      const declare = declaration(openings, object, "public_read");
      const close = `update storage.buckets set public = false where id = ${literal(id).replace(/^E(?!.*\\)/, "")};\n-- The app then needs signed URLs. If it is meant to be public, declare public_read for ${object} instead.`;
      return {
        code: "storage",
        severity: "error",
        object,
        message: `The bucket ${id} is public, so anyone with a file's address can fetch it, whatever the policies say.`,
        ...(isMeantToBePublic(scene, id) ? { fix: declare, likelyIntended: true } : { fix: close }),
        evidence: ["public"],
      };
    });
}

export function bucketTarget(scene: Scene, bucket: Bucket): Target {
  const { shadow, model, owner } = scene;
  const { objects } = model;
  const label = `storage:${bucket.id}`;
  const relevant = objects.policies.filter(
    ({ text }) => !/bucket_id = '/.test(text) || text.includes(literal(bucket.id).slice(1)),
  );
  const { text, tables } = model.mentions.closure(relevant.map((policy) => policy.text).join("\n"));
  const file = (name: string, by: Person): Values => ({
    bucket_id: bucket.id,
    name,
    owner: by.id,
    owner_id: by.id,
    metadata: '{"size": 1, "mimetype": "image/png"}',
  });
  const withFile = <T>(values: Values, work: (row: Row) => T[]): T[] =>
    shadow.trial(() => {
      shadow.write(ADMIN, insertSql(objects, values), false);
      return readRows(shadow, objects).slice(0, 1).flatMap(work);
    });
  const reach = (operation: Reach["operation"], how: Reach["how"], name: string): Reach => ({
    object: label,
    operation,
    how,
    plain: name.startsWith(`${owner.id}/`),
  });
  const namesOf = (person: Person): string[] => {
    const rows = tables.flatMap((table) => {
      const values = person.rows.get(table) ?? {};
      const linked = [...primaryKey(table), ...model.linkedColumns(table)];
      return Object.entries(values).filter(([name]) => linked.includes(name) || FILE_NAME.test(name));
    });
    return fileNames(
      [
        ...new Set([person.id, ...prefixesOf(person.id ?? "", text), ...rows.map(([, value]) => value)]),
      ].filter((id) => id != null),
      text,
      bucket.id,
    );
  };

  const touches = (person: Person, name: string): Reach[] =>
    withFile(file(name, owner), (row) => {
      const succeeds = (command: "update" | "delete", change: Values | "delete"): boolean =>
        mightAllow(objects, roleOf(person), command) &&
        shadow.trial(() => writeBlind(scene, objects, person, row, change, label).count > 0);
      const taken = file(name.replace(owner.id ?? "", person.id ?? ""), person);
      return [
        ...(bucket.isPublic || visibleRows(scene, objects, person, [row], label).length > 0
          ? [reach("read", "row", name)]
          : []),
        ...(succeeds("update", { version: "2" }) || succeeds("update", taken)
          ? [reach("update", "row", name)]
          : []),
        ...(succeeds("delete", "delete") ? [reach("delete", "row", name)] : []),
      ];
    });
  const uploads = (
    person: Person,
    name: string,
    by: Person,
    judge: (row: Row) => boolean = () => true,
  ): boolean =>
    mightAllow(objects, roleOf(person), "insert") &&
    shadow.trial(
      () =>
        !writeAs(scene, person, label, insertSql(objects, file(name, by))).error &&
        readRows(shadow, objects).some(judge),
    );
  // A file's name puts it in user A's place if A can read it and A's partner, a stranger to it, can't.
  const landsWithOwner = (row: Row): boolean =>
    asOrdinaryOwner(scene, undefined, () => {
      const sees = (person: Person): boolean => visibleRows(scene, objects, person, [row], label).length > 0;
      const changes = (person: Person): boolean =>
        shadow.trial(() => writeBlind(scene, objects, person, row, "delete", label).count > 0);
      return [sees, changes].some((can) => can(owner) && !(owner.partner && can(owner.partner)));
    });
  const plants = (person: Person, name: string): Reach[] => {
    const isOwners = name.includes(owner.id ?? "") || person.id === null || person === owner;
    const forged =
      (isOwners && uploads(person, name, owner)) ||
      uploads(person, name, person, person.id === null ? undefined : landsWithOwner);
    return forged ? [reach("insert", "forged", name)] : [];
  };
  const movesIn = (person: Person, name: string, ownName: string): Reach[] =>
    withFile(file(ownName, person), (row) => {
      const moved = [{ name }, file(name, owner)].some((change) =>
        shadow.trial(() => {
          const { count } = writeBlind(scene, objects, person, row, change, label);
          const [now] = count > 0 ? without(readRows(shadow, objects), [row]) : [];
          return now && landsWithOwner(now) && visibleRows(scene, objects, person, [now], label).length === 0;
        }),
      );
      return moved ? [reach("update", "handed-over", name)] : [];
    });

  const namesToTry = (depth: "quick" | "full"): string[] => {
    const recorded = tables.flatMap((table) =>
      model
        .watchedColumns(table)
        .flatMap(({ name }) => (FILE_PATH.test(name) && owner.rows.get(table)?.[name]) || []),
    );
    return [...namesOf(owner).slice(0, depth === "full" ? 80 : 8), ...recorded];
  };
  /** For each name, what the policies say of such a file of user A's, and of such a file of the person's. */
  const answersFor = (person: Person, names: string[]): string[] => {
    const rows = names.flatMap((name) =>
      [owner, person].map((by) => ({ ...file(name, by), path_tokens: arrayOf(name.split("/")) })),
    );
    const answers = policyAnswers(scene, objects, relevant, person, rows);
    return names.map((_name, place) => `${answers[2 * place]}${answers[2 * place + 1]}`);
  };
  let usedNames: string[] | undefined;
  /** Where the app's code puts files. Without it, the names that most of the bucket's policies accept. */
  const findUsedNames = (): string[] => {
    const paths = (scene.app?.queries ?? []).flatMap(({ kind, name, operation, path }) =>
      kind === "bucket" && (name ?? bucket.id) === bucket.id && operation === "insert" && path
        ? path.replaceAll(USER, `${owner.id}`)
        : [],
    );
    const uploadable = (names: string[]): string[] => names.filter((name) => uploads(owner, name, owner));
    const inCode = uploadable([...new Set(paths)]);
    const tried = namesToTry("full");
    const names = [uploadable(tried), tried].find((list) => list.length > 0) ?? [];
    const scores = answersFor(owner, names).map((answer) => answer.replaceAll("0", "").length);
    const best = names.filter((_name, place) => scores[place] === Math.max(...scores));
    return inCode.length > 0
      ? inCode
      : [
          ...new Set([
            ...best.slice(0, 2),
            ...best.slice(-2),
            ...best.filter((name) => name.startsWith("file.")),
          ]),
        ];
  };
  const once = probeOncePerAnswer();
  const target: Target = {
    label,
    kind: "bucket",
    isPublic: bucket.isPublic,
    consults: new Set([...tables, ...model.consultedBy(tables)]),
    text,
    powers(person) {
      usedNames ??= findUsedNames();
      return usedNames.flatMap((name) => {
        const own = name.replace(`${owner.id}`, `${person.id}`);
        const deeds = [
          ...touches(person, name).map(({ operation }) => operation),
          ...(uploads(person, own, person) ? ["upload"] : []),
        ];
        return deeds.map(
          (deed) =>
            `${deed} a file such as ${name.replace(`${owner.id}`, "<user>").replace(/[\da-f-]{36}/g, "<id>")}`,
        );
      });
    },
    probeAgain: (person) =>
      objects.rls
        ? once(person, answersFor(person, namesToTry("quick")), () => target.probe(person, "quick"))
        : [],
    probe(person, depth, only) {
      const names = namesToTry(depth);
      // The first name is always tried, which shows a policy that fails. So is any that a policy lets through.
      const answers = answersFor(person, names);
      const likely = names.filter(
        (_name, place) =>
          place === 0 ||
          !objects.rls ||
          answers[place]?.includes("1") ||
          (answers[place]?.includes(FAILS) && place < 8),
      );
      const reached: Reach[] = [];
      const isPlanted = (): boolean => reached.some(({ operation }) => operation === "insert");
      const patterns = new Set<string | undefined>();
      for (const name of likely) {
        const pattern = answers[names.indexOf(name)];
        const isNew = !patterns.has(pattern) || pattern?.includes(FAILS);
        patterns.add(pattern);
        reached.push(...(isNew && only !== "insert" ? touches(person, name) : []));
        reached.push(...(isPlanted() || (only && only !== "insert") ? [] : plants(person, name)));
      }
      // A policy that looks for the caller's id anywhere in the name lets them into any folder.
      const mixed = `${owner.id}/${person.id}/${person.id}.png`;
      if (
        person !== owner &&
        person.id !== null &&
        /~~ \(+'%|strpos|position|ANY \(storage/i.test(text) &&
        uploads(
          person,
          mixed,
          person,
          (row) => landsWithOwner(row) && visibleRows(scene, objects, person, [row], label).length === 0,
        )
      ) {
        reached.push(reach("insert", "forged", mixed));
      }
      if (
        depth === "full" &&
        person !== owner &&
        person.id !== null &&
        (only ?? "update") === "update" &&
        relevant.some(({ command }) => command === "update" || command === "all") &&
        mightAllow(objects, "authenticated", "update")
      ) {
        const own = namesOf(person);
        reached.push(
          ...names.slice(0, 12).flatMap((name, place) => movesIn(person, name, own[place] ?? name)),
        );
      }
      return reached;
    },
  };
  return target;
}

/** Where apps keep a person's files: under their id or a row's id, in or beside a folder that a policy names. */
function fileNames(ids: string[], policyText: string, bucket: string): string[] {
  const words = literalsIn(policyText).filter(
    (word) =>
      /^[\w./%-]+$/.test(word) &&
      !/^(\d+|[/%.]+|authenticated|anon|service_role)$/.test(word) &&
      word !== bucket,
  );
  const extension =
    /extension\([^']*'(\w+)'/.exec(policyText)?.[1] ?? /'%\.(\w+)'/.exec(policyText)?.[1] ?? "png";
  const folders = words.slice(0, 8).map((word) => word.replace(/\/?%?$/, ""));
  const [person] = ids;
  const paths = [
    ...ids.map((id) => `${id}/file`),
    ...folders.flatMap((folder) => [
      ...ids.slice(0, 3).map((id) => `${folder}/${id}/file`),
      `${person}/${folder}/file`,
      `${folder}/file`,
    ]),
    ...ids.slice(1).flatMap((id) => [`${id}/${person}/file`, `${person}/${id}/file`]),
    `folder/${person}/file`,
    `${person}`,
    "file",
  ];
  return [...new Set([...paths.map((path) => `${path}.${extension}`), ...ids])];
}
