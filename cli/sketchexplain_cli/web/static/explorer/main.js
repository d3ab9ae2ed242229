// The run explorer: shows the view that the address names.

import { useStrokeColours } from "../shared/canvas.js";
import { byId, fill } from "../shared/dom.js";
import { currentPlace } from "./address.js";
import { grid } from "./grid.js";
import { overview } from "./overview.js";
import { strokeColours } from "./run.js";
import { sketchView } from "./sketch.js";

const VIEWS = new Map([
  ["grid", grid],
  ["sketch", sketchView],
]);
const LINK_OF_KEY = { ArrowLeft: "previous", ArrowRight: "next", Escape: "up" };

let lastPlace = {};

function show() {
  const place = currentPlace();
  const focused = document.activeElement.id;
  const view = VIEWS.get(place.view) ?? overview;
  fill(byId("view"), view(place));
  byId("to-overview").ariaCurrent = view === overview ? "page" : null;
  byId("to-grid").ariaCurrent = view === overview ? null : "page";
  document.title = `${byId("heading").textContent} · sketchexplain`;
  moveFocus(place.view === lastPlace.view ? focused : `tile-${lastPlace.sketch}`);
  lastPlace = place;
}

// Within a view the focus stays on the control just used. Back in the grid, it is on the sketch just left.
function moveFocus(id) {
  scrollTo(0, 0);
  const wanted = id ? byId(id) : null;
  if (wanted?.matches("a, select")) wanted.focus();
  else byId("heading").focus({ preventScroll: true });
}

function followKey(event) {
  const isTaken = event.altKey || event.ctrlKey || event.metaKey || event.target.matches("input, select");
  if (!isTaken && event.key in LINK_OF_KEY) byId(LINK_OF_KEY[event.key])?.click();
}

history.scrollRestoration = "manual";
useStrokeColours(strokeColours);
addEventListener("hashchange", show);
addEventListener("keydown", followKey);
show();
