// The live page: joins the pad, the files, the predictions, the form and the results.

import { useStrokeColours } from "../shared/canvas.js";
import { byId, fill } from "../shared/dom.js";
import { attempt } from "./alert.js";
import { editable, forServer, History, isBlank } from "./drawing.js";
import { Files } from "./files.js";
import { Form } from "./form.js";
import { offerButton } from "./offers.js";
import { Pad } from "./pad.js";
import { showPicture } from "./picture.js";
import { Predictions } from "./predictions.js";
import { addResults, restoreResults } from "./results.js";
import { save, svgFile } from "./saving.js";
import { ask } from "./server.js";
import { connectToolbar } from "./toolbar.js";

function start(setup) {
  useStrokeColours(setup.stroke_colours);
  const history = new History(showDrawing);
  const pad = new Pad(byId("pad"), history);
  const predictions = new Predictions();
  const form = new Form(setup, { onModels: () => showDrawing(true), onPlan: showButtons });
  let explaining = null; // the AbortController of the explanation under way

  function showDrawing(isNew) {
    const drawing = history.current;
    pad.show(drawing);
    showPicture(drawing);
    if (isNew) byId("label").value = drawing.label ?? "";
    form.setPicture(drawing.dots.length > 0);
    predictions.update(drawing, form.models, isNew);
    showButtons();
  }

  function showButtons() {
    byId("undo").disabled = !history.past.length;
    byId("redo").disabled = !history.future.length;
    byId("save-svg").disabled = isBlank(history.current);
    byId("explain").disabled = Boolean(isBlank(history.current) || form.problem || explaining);
    byId("explain").textContent = explaining ? "Explaining…" : "Explain";
    byId("stop").hidden = !explaining;
  }

  async function explain() {
    const request = { ...form.request, drawing: forServer(history.current) };
    explaining = new AbortController();
    showButtons();
    try {
      addResults(request, await ask("explain", request, explaining.signal));
    } catch (error) {
      form.pointAt(error.option);
      throw error;
    } finally {
      explaining = null;
      showButtons();
    }
  }

  byId("form").onsubmit = (event) => {
    event.preventDefault();
    attempt(explain);
  };
  byId("stop").onclick = () => explaining.abort();
  byId("label").oninput = () => history.set({ ...history.current, label: byId("label").value.trim() || null });
  byId("save-svg").onclick = () => save(svgFile(editable(history.current)));
  fill(
    byId("examples"),
    setup.examples.map((example) => offerButton(example, example.label, history)),
  );
  connectToolbar(pad, history);
  new Files(history, form);
  restoreResults();
  showDrawing(true);
  form.plan();
}

attempt(async () => start(await ask("setup")));
