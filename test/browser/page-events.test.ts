// @tags quick
import { EventEmitter } from "node:events";
import { expect, test } from "vitest";
import { PageEvents } from "../../src/browser/page-events.ts";

test.each([
  ["fetch", "https://api.example/rates", { wasBlocked: true, needsOutside: true }],
  ["script", "https://maps.example/map.js", { wasBlocked: true, needsOutside: true }],
  ["script", "https://www.googletagmanager.com/gtag/js", { wasBlocked: false, needsOutside: false }],
  ["script", "https://connect.facebook.net/en_US/fbevents.js", { wasBlocked: false, needsOutside: false }],
  ["fetch", "https://graph.facebook.com/me/messages", { wasBlocked: true, needsOutside: true }],
  ["script", "https://js.stripe.com/v3", { wasBlocked: true, needsOutside: true }],
  ["image", "https://cdn.example/a.png", { wasBlocked: true, needsOutside: false }],
  ["stylesheet", "https://fonts.example/css", { wasBlocked: false, needsOutside: false }],
  ["script", "https://cdn.gpteng.co/gptengineer.js", { wasBlocked: false, needsOutside: false }],
])("a blocked %s from %s excuses a page this far: %j", (type, url, expected) => {
  const page = new EventEmitter();
  const events = new PageEvents(page, { origin: "http://app.localhost", allows: () => false });
  page.emit("request", { url: () => url, resourceType: () => type });
  expect({ wasBlocked: events.wasBlocked, needsOutside: events.outside.size > 0 }).toEqual(expected);
});
