// The pad's buttons and keys.

import { byId } from "../shared/dom.js";
import { BLANK } from "./drawing.js";

export function connectToolbar(pad, history) {
  const buttons = [...document.querySelectorAll("[data-tool]")];

  function chooseTool(tool) {
    pad.tool = pad.svg.dataset.using = tool;
    for (const button of buttons) button.setAttribute("aria-pressed", button.dataset.tool === tool);
  }

  for (const button of buttons) button.onclick = () => chooseTool(button.dataset.tool);
  byId("undo").onclick = () => history.undo();
  byId("redo").onclick = () => history.redo();
  byId("clear").onclick = () => {
    history.load(BLANK);
    chooseTool("draw");
  };
  addEventListener("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey) || event.target.matches("[type=text]") || pad.gesture) return;
    const key = event.key.toLowerCase();
    if (key === "y" || (key === "z" && event.shiftKey)) history.redo();
    else if (key === "z") history.undo();
  });
}
