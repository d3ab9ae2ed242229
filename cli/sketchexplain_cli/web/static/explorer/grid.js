// The sketches as tiles, under the filters that choose them.

import { canvas, sketchPaths } from "../shared/canvas.js";
import { thumbnail } from "../shared/card.js";
import { element, muted } from "../shared/dom.js";
import { counted } from "../shared/words.js";
import { addressOf, goTo, gridAddress } from "./address.js";
import { predictionLine, stepLink, viewHeading } from "./pieces.js";
import { models, predictions } from "./run.js";
import { chosenSketches, FILTERS, ORDERS, PAGE_SIZE } from "./selection.js";

export function grid(place) {
  const sketches = chosenSketches(place);
  const pageCount = Math.max(1, Math.ceil(sketches.length / PAGE_SIZE));
  const page = Math.min(pageCount, Math.max(1, parseInt(place.page) || 1));
  const shown = sketches.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  const heading = viewHeading(counted(sketches.length, "sketch", "sketches"));
  return [
    filterBar(place),
    element(
      "div",
      { class: "row spread" },
      element("div", {}, heading, muted(legend(place), " ", resetLink(place))),
      pager(place, page, pageCount),
    ),
    element(
      "div",
      { class: "tiles" },
      shown.map((itsRows) => tile(itsRows, place)),
    ),
  ];
}

function legend(place) {
  const predictors = place.model ? [place.model] : models;
  const pictures = place.method ? `Pictures show ${place.method}. ` : "";
  return `${pictures}Under each label: the prediction of ${predictors.join(", then of ")}.`;
}

function filterBar(place) {
  const filters = Object.entries(FILTERS).map(([name, { choices }]) => chooser(place, name, "any", choices));
  const sorter = chooser(place, "sort", "as in the run", Object.keys(ORDERS));
  return element("div", { class: "card filters", role: "search" }, filters, sorter);
}

function resetLink(place) {
  const isFiltered = Object.keys(FILTERS).some((name) => place[name]);
  return isFiltered && element("a", { href: gridAddress({ sort: place.sort }) }, "Show all");
}

function chooser(place, name, unset, choices) {
  const options = [new Option(unset, ""), ...choices.map((choice) => new Option(choice, choice))];
  const select = element("select", { id: `choose-${name}` }, options);
  select.value = place[name] ?? "";
  select.onchange = () => goTo({ ...place, [name]: select.value, page: undefined });
  return element("label", {}, element("span", {}, name), select);
}

function pager(place, page, pageCount) {
  if (pageCount === 1) return null;
  const options = Array.from(
    { length: pageCount },
    (_, index) => new Option(`${index + 1} of ${pageCount}`, index + 1),
  );
  const select = element("select", { id: "page", "aria-label": "Page" }, options);
  select.value = page;
  select.onchange = () => goTo({ ...place, page: select.value });
  return element(
    "nav",
    { class: "row", "aria-label": "Pages" },
    stepLink("previous", "Previous", page > 1 && addressOf({ ...place, page: page - 1 })),
    select,
    stepLink("next", "Next", page < pageCount && addressOf({ ...place, page: page + 1 })),
  );
}

function tile(itsRows, place) {
  const [{ sketch, source, label, entry }] = itsRows;
  const picture = place.method ? thumbnail(entry()) : canvas(sketchPaths(entry().sketch, "plain"));
  const notes = itsRows.flatMap((row) => row.notes);
  const inModelOrder = predictions(itsRows).sort(
    (one, other) => models.indexOf(one.model) - models.indexOf(other.model),
  );
  const href = addressOf({ ...place, view: "sketch", sketch, page: undefined });
  return element(
    "a",
    { id: `tile-${sketch}`, class: "tile", href, title: source },
    picture,
    notes.length > 0 && element("span", { class: "badge", title: notes.join("\n") }, counted(notes.length, "note")),
    element("b", {}, label ?? "no label"),
    inModelOrder.map(predictionLine),
  );
}
