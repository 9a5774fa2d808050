// Whether an author meant strangers to see or add files.
import { type AppQuery, USER } from "../app/queries.ts";
import type { Policy, Relation } from "../catalog/catalog.ts";
import {
  CONVERSATION,
  DOWNLOADS,
  EMBLEM,
  FOR_FEW,
  FOR_SHOW,
  NOT_FOR_STRANGERS,
  PERSONAL_FILES,
  PRICE,
  PUBLISHED,
  ROLE_LIST,
  SWITCHED_ON,
  TAKES_PROOF,
} from "../names.ts";
import { asksWho } from "../probe/asks-who.ts";
import type { Scene } from "../probe/scene.ts";
import { asksForRole } from "../probe/staff/traits.ts";
import { isForStaff } from "../probe/staff/writers.ts";
import type { Model } from "../seed/model.ts";

/** In an upload's path: the file's name varies before its extension, so nobody can take it first. */
const VARIES = /(^|[^a-z.])x+([^a-z/][^/]*)?$/;

/** A drop box: visitors add files to a folder that the policy names, or an added file is nobody's but its uploader's. */
export function isMeantToTakeFiles(
  scene: Scene,
  bucket: string,
  { name, command, check, roles }: Policy,
): boolean {
  const uploads = queriesOf(scene, bucket).filter(
    (query) => query.operation === "insert" && !isForStaff(scene, query),
  );
  const hasFolder = /foldername\(name\)\)\[1\] = '/.test(check ?? "");
  const hasNoPlaces = uploads.length > 0 && uploads.every(({ path }) => !path?.includes(USER));
  const isForVisitors = roles.includes("anon") && !asksWho(scene.model, check ?? "");
  const isCommon = hasNoPlaces && !isLaidOut(scene, bucket);
  // Visitors have no business where only staff upload.
  const isInert = !FOR_FEW.test(name) && (uploads.length > 0 || !isForVisitors) && goesUnseen(scene, bucket);
  return command === "insert" && (isInert || (isForVisitors ? hasFolder || hasNoPlaces : isCommon));
}

/** The app shows only the files that its rows name, so one that a stranger adds is shown to nobody and displaces none. */
function goesUnseen(scene: Scene, bucket: string): boolean {
  const queries = queriesOf(scene, bucket);
  const isReadByPlace = scene.model.objects.policies.some(
    ({ command, text }) => /select|all/.test(command) && namesPlace(text, bucket),
  );
  return (
    !!scene.app &&
    !isReadByPlace &&
    (queries.length > 0 || !NOT_FOR_STRANGERS.test(bucket.replaceAll("-", "_"))) &&
    queries.every(
      ({ operation, path = "", lists }) => !lists && (operation !== "insert" || VARIES.test(path)),
    )
  );
}

function queriesOf({ app }: Scene, bucket: string): AppQuery[] {
  return (app?.queries ?? []).filter(({ kind, name }) => kind === "bucket" && name === bucket);
}

function namesPlace(policyText: string, bucket: string): boolean {
  return policyText.includes(`'${bucket}'`) && /foldername|split_part/.test(policyText);
}

/** A policy gives each user or group a folder. */
function isLaidOut({ model }: Scene, bucket: string): boolean {
  return model.objects.policies.some(({ text }) => namesPlace(text, bucket));
}

/** Neither its name, nor a folder that its policies or the app's uploads name, nor a page that uploads to it, says that its files are private. */
export function isMeantToBePublic(scene: Scene, bucket: string): boolean {
  const { model } = scene;
  const policies = model.objects.policies.filter(({ text }) => text.includes(`'${bucket}'`));
  const ruled = policies.flatMap(
    ({ text }) => /foldername\(name\)\)\[\d\] = '([^']*)'/.exec(text)?.[1] ?? [],
  );
  const queries = queriesOf(scene, bucket);
  const used = queries.flatMap(({ path = "" }) => path.split("/").slice(0, -1));
  const takesProof = queries.some(
    (query) =>
      query.operation === "insert" &&
      TAKES_PROOF.test(query.place.replace(/.*\//, "")) &&
      !isForStaff(scene, query),
  );
  // Nobody asks who is related to a file that is meant for all.
  const isRationed = policies.some(
    ({ command, using }) =>
      command === "select" &&
      model.mentions
        .closure(using ?? "")
        .tables.some((table) => !ROLE_LIST.test(table.name) && !model.isProfile(table)) &&
      asksWho(model, using ?? ""),
  );
  // Nor who owns it, unless it is a picture.
  const reading = policies.filter(({ command }) => command === "select");
  const isOwners = ({ text }: Policy): boolean => /auth\.uid\(\)/.test(text) && /foldername|owner/.test(text);
  const readers = reading.filter(({ text }) => !asksForRole(model, text));
  // Even then, staff need no policy of their own to see what all may.
  const isKeptForStaff = readers.length < reading.length && readers.length > 0 && readers.every(isOwners);
  const isListedToOwners = (!FOR_SHOW.test(bucket) && reading.some(isOwners)) || isKeptForStaff;
  // Nor whether they have signed in.
  const isForUsers =
    ![bucket, ...readers.map(({ name }) => name.replace(/public/gi, ""))].some((name) =>
      FOR_SHOW.test(name),
    ) &&
    readers.length > 0 &&
    readers.every(({ roles, using }) => !roles.includes("anon") || /auth\.role\(\)/.test(using ?? ""));
  // What staff upload for all to see is often named for them.
  const subject = bucket.replace(/^admins?[-_]/, "");
  return (
    !takesProof &&
    !isForUsers &&
    !isAttachment(scene, bucket) &&
    !holdsGoods(model, bucket) &&
    !CONVERSATION.test(bucket) &&
    !PERSONAL_FILES.test(bucket.replaceAll("-", "_")) &&
    !isListedToOwners &&
    !isRationed &&
    ![subject, ...ruled, ...used].some((name) => NOT_FOR_STRANGERS.test(name.replaceAll("-", "_")))
  );
}

/** The tables that the first word of a bucket's name stands for: `returns` or `return_requests` for `return-images`. */
function tablesBehind(model: Model, bucket: string): Relation[] {
  const stem = /^[a-z]+(?=[-_])/.exec(bucket)?.[0];
  return model.tables.filter(({ name }) => name.replace(/(_request)?s?$/, "") === stem);
}

/** What is sent with a form, or to staff with a row that only they and its user read, is as private as that row. */
function isAttachment(scene: Scene, bucket: string): boolean {
  const { model, readByStrangers } = scene;
  const isForm = ({ command, check }: Policy): boolean => command === "insert" && check === "true";
  const isSentToStaff = (table: Relation): boolean =>
    model.people(table).length > 0 &&
    !model.isProfile(table) &&
    !PUBLISHED.test(table.name) &&
    table.policies.some(({ command, text }) => /insert|all/.test(command) && !asksForRole(model, text)) &&
    table.policies.some(({ command, text }) => /select|all/.test(command) && asksForRole(model, text));
  const isHidden = ({ label, policies }: Relation): boolean =>
    !readByStrangers.has(label) ||
    policies.every(({ command, text }) => !/select|all/.test(command) || asksForRole(model, text));
  return [...tablesBehind(model, bucket), ...tablesNamingFiles(scene, bucket)].some(
    (table) => isHidden(table) && (table.policies.some(isForm) || isSentToStaff(table)),
  );
}

/** The tables in which a user's page notes the address of what it has just uploaded. A logo is for show wherever it is noted. */
function tablesNamingFiles(scene: Scene, bucket: string): Relation[] {
  const fileOf = ({ place }: AppQuery): string => place.replace(/:\d+$/, "");
  const inserts = (scene.app?.queries ?? []).filter(
    (query) => query.operation === "insert" && !isForStaff(scene, query),
  );
  const notedIn = (upload: AppQuery, place: number): string[] => {
    const next = inserts[place + 1];
    const columns = Object.keys(next?.values ?? {}).filter((name) => /_(url|path)$/.test(name));
    const isPrivate = columns.length > 0 && ![bucket, ...columns].some((name) => EMBLEM.test(name));
    return next?.kind === "table" && fileOf(next) === fileOf(upload) && isPrivate ? [next.name ?? ""] : [];
  };
  const names = inserts.flatMap((query, place) =>
    query.kind === "bucket" && query.name === bucket ? notedIn(query, place) : [],
  );
  return scene.model.tables.filter(({ name }) => names.includes(name));
}

/** The files of something that has a price are what is sold, unlike its pictures. */
function holdsGoods(model: Model, bucket: string): boolean {
  return (
    DOWNLOADS.test(bucket) &&
    tablesBehind(model, bucket).some(({ columns }) => columns.some(({ name }) => PRICE.test(name)))
  );
}

/** A policy that shows a whole bucket to visitors, with none beside it that shows people only their own files. */
export function isMeantToShowFiles(scene: Scene, bucket: string, policy: Policy): boolean {
  const isWhole = (each: Policy): boolean => /^\(bucket_id = '[^']*'::text\)$/.test(each.using ?? "");
  const readers = scene.model.objects.policies.filter(
    ({ command, text }) => command === "select" && text.includes(`'${bucket}'`),
  );
  return (
    readers.includes(policy) &&
    readers.every(isWhole) &&
    policy.roles.includes("anon") &&
    // Its author chose a private bucket, with a folder for each user.
    (FOR_SHOW.test(bucket) || !isLaidOut(scene, bucket)) &&
    isMeantToBePublic(scene, bucket)
  );
}

/** For a policy on files, which asks a table whether the file's row is shared. */
export function isSwitchedOn({ mentions }: Model, { using }: Policy): boolean {
  const { text, tables } = mentions.closure((using ?? "").replace(/bucket_id = '[^']*'/g, ""));
  return tables.length > 0 && SWITCHED_ON.test(text);
}
