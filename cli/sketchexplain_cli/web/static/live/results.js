// The explanations so far, newest first.
//
// A result is { request, entry }. It keeps its request, so a restarted server can still make its downloads.

import { card, sideBySide } from "../shared/card.js";
import { byId, element, fill } from "../shared/dom.js";
import { attempt } from "./alert.js";
import { recall, remember } from "./memory.js";
import { save } from "./saving.js";
import { askForFile } from "./server.js";

// The browser's storage is small, and the drawing must fit in it too.
const CHARACTERS_REMEMBERED = 1_500_000;

// Each group holds the results of one press of Explain: one for each model.
let groups = [];

export function restoreResults() {
  groups = recall("results") ?? [];
  fill(
    byId("results"),
    groups.map((group) => groupView(group, false)),
  );
}

export function addResults(request, entries) {
  const group = entries.map((entry) => ({ entry, request: { ...request, models: [entry.model] } }));
  setGroups([group, ...groups]);
  const view = groupView(group, true);
  byId("results").prepend(view);
  view.scrollIntoView({ block: "nearest" });
}

function setGroups(changed) {
  groups = changed;
  let room = CHARACTERS_REMEMBERED;
  const newest = [];
  for (const group of groups) {
    room -= JSON.stringify(group).length;
    if (room < 0) break;
    newest.push(group);
  }
  remember("results", newest);
}

function groupView(group, autoplay) {
  const view = element("div", { class: "column" });
  function remove(result) {
    const rest = group.filter((other) => other !== result);
    setGroups(groups.map((other) => (other === group ? rest : other)).filter((other) => other.length));
    view.replaceWith(...(rest.length ? [groupView(rest, false)] : []));
  }
  const entries = group.map(({ entry }) => entry);
  return fill(
    view,
    sideBySide(entries, (_, index) => resultCard(group[index], autoplay, remove)),
  );
}

function resultCard(result, autoplay, remove) {
  const { request, entry } = result;
  let restart = 0;
  const download = async (what) => save(await askForFile("download", { ...request, id: entry.id, restart, what }));
  const button = (what) => element("button", { onclick: () => attempt(() => download(what)) }, `Download ${what}`);
  const cross = element("button", { class: "remove", "aria-label": "Remove", onclick: () => remove(result) }, "×");
  const footer = element("div", { class: "row" }, button("pictures"), button("result"), cross);
  return card(entry, { footer, autoplay, onRestart: (run) => (restart = run) });
}
