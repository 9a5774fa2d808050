// Model-written apps, sound and with one fault each, with the verdict that each should get.
import { cases as board } from "./apps/board.ts";
import { cases as club } from "./apps/club.ts";
import { cases as grown } from "./apps/grown.ts";
import { cases as office } from "./apps/office.ts";
import { cases as salon } from "./apps/salon.ts";
import { cases as servers } from "./apps/servers.ts";
import { pantry } from "./pantry.ts";

const PANTRY_SAYS = {
  "sign-up-trigger-fails": /SignIn\.tsx:12: Signing up fails.*display_name/,
  "profile-insert-denied": /SignIn\.tsx:14: Adding to "profiles"/,
  "insert-omits-owner": /Pantry\.tsx:19: Adding to "items".*row-level security/,
  "option-breaks-check": /table refuses.*"with":"Fridge"/,
  "save-changes-nothing": /Item\.tsx:15: Updating "items" changes nothing/,
  "empty-optional-field": /Pantry\.tsx:37: .*'slice'/,
  "throws-when-signed-in": /route \/settings, src\/components\/Settings\.tsx:7/,
  "dialog-throws": /Pantry\.tsx:47.*\{"click":"Storage tips"\}\]/,
  "loading-forever-after-reload": /keeps showing "Loading…"/,
  "missing-function": /no such function/,
  "request-loop": /Pantry\.tsx:\d+: .*without end/,
  "wider-than-a-phone": /Pantry\.tsx:29: At 360 px/,
};

export const cases = [
  ...[...pantry.values()].map((one) => ({ ...one, id: `pantry: ${one.id}`, says: PANTRY_SAYS[one.id] })),
  ...[grown, salon, board, club, office, servers].flat(),
];
