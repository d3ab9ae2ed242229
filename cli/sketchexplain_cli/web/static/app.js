// The live page: joins the pad, the predictions and the method's form to the server.
"use strict";

(async () => {
  const { element } = Viewer;
  const $ = (id) => document.getElementById(id);
  const RESULTS_SHOWN = 6;

  function complain(message) {
    $("error").textContent = message;
    $("error").hidden = !message;
  }

  async function ask(path, body) {
    const json = !(body instanceof Blob);
    const request = body && { method: "POST", body: json ? JSON.stringify(body) : body, headers: json ? { "Content-Type": "application/json" } : {} };
    const response = await fetch(`api/${path}`, request).catch(() => { throw new Error("The server does not answer. Is it still running?"); });
    const answer = await response.json().catch(() => ({ error: `The server failed (${response.status}); its terminal says why.` }));
    if (!response.ok) throw new Error(answer.error);
    return answer;
  }

  const setup = await ask("setup");
  const model = () => setup.models[$("model").selectedIndex];
  const method = () => setup.methods.find(({ name }) => name === $("method").value);
  const pad = new Pad($("pad"), drawingChanged);

  // At most one prediction is under way; changes that come meanwhile fold into the next.
  let predicting = false;
  let stale = false;
  async function predict() {
    stale = true;
    if (predicting) return;
    predicting = true;
    while (stale) {
      stale = false;
      try {
        showPredictions(pad.isBlank ? [] : (await ask("predict", { ...pad.sketch, model: model().name })).top);
        complain("");
      } catch (error) {
        showPredictions([]);
        complain(error.message);
      }
    }
    predicting = false;
  }

  function showPredictions(top) {
    const rows = top.map(([name, value]) => element("li", {}, element("span", {}, name),
      element("progress", { value }), element("span", {}, `${(100 * value).toFixed(1)}%`)));
    const known = `It knows ${model().classes.length} classes, such as ${model().classes.slice(0, 5).join(", ")}.`;
    $("predictions").replaceChildren(...(rows.length ? rows : [element("li", { class: "muted" }, known)]));
  }

  function drawingChanged() {
    $("explain").disabled = pad.isBlank;
    $("save-svg").disabled = !pad.sketch.strokes.length;
    $("undo").disabled = !pad.history.length;
    if (pad.dots.length && !model().reads_images) chooseModel(({ reads_images }) => reads_images);
    if (pad.dots.length && method().needs_strokes) chooseMethod(({ needs_strokes }) => !needs_strokes);
    predict();
  }

  function chooseModel(suits) {
    $("model").selectedIndex = Math.max(0, setup.models.findIndex(suits));
    modelChanged();
  }

  function chooseMethod(suits) {
    const usable = setup.methods.filter((each) => suits(each) && model().methods.includes(each.name));
    $("method").value = (usable.find(({ name }) => ["sli", "grad-cam"].includes(name)) ?? usable[0]).name;
    methodChanged();
  }

  function modelChanged() {
    const target = $("target").value;
    $("target").replaceChildren(new Option("automatic", ""), ...model().classes.map((name) => new Option(name, name, false, name === target)));
    if (!model().methods.includes($("method").value)) chooseMethod(() => true);
    predict();
  }

  function methodChanged() {
    const { name, summary, options, default_model } = method();
    if (!model().methods.includes(name)) chooseModel((each) => (default_model ? each.name === default_model : each.methods.includes(name)));
    $("summary").textContent = summary;
    const seed = { name: "seed", type: "int", default: 0, choices: [], minimum: 0, help: "Random seed." };
    $("options").replaceChildren(...[...options, seed].map(field));
  }

  function field(option) {
    let input;
    if (option.choices.length) {
      const choices = option.choices.map((choice) => new Option(choice, choice, false, choice === option.default));
      input = element("select", {}, ...(option.default === null ? [new Option("automatic", "")] : []), ...choices);
    } else if (option.type === "bool") {
      input = Object.assign(element("input", { type: "checkbox" }), { checked: option.default });
    } else {
      input = element("input", { type: option.type === "str" ? "text" : "number", placeholder: "automatic", step: option.type === "int" ? 1 : "any" });
      Object.assign(input, { value: option.default ?? "", min: option.minimum ?? "", max: option.maximum ?? "" });
    }
    input.name = option.name;
    return element("label", { title: option.help }, option.name.replaceAll("_", " "), input);
  }

  async function explain() {
    const filled = [...$("options").querySelectorAll("[name]")].filter((input) => input.value !== "");
    const { seed = 0, ...options } = Object.fromEntries(filled.map((input) => [input.name, input.type === "checkbox" ? input.checked : input.value]));
    Object.assign($("explain"), { disabled: true, textContent: "Explaining…" });
    try {
      const entry = await ask("explain", { ...pad.sketch, model: model().name, method: method().name, target: $("target").value || null, seed: Number(seed), options });
      const downloads = ["picture", ...(entry.parts.some(({ kind }) => kind === "trajectory") ? ["animation"] : []), "result"];
      const card = Viewer.card(entry, { autoplay: true, links: downloads.map((what) => [`Download ${what}`, `api/results/${entry.id}/${what}`]) });
      $("results").prepend(card);
      $("results").children[RESULTS_SHOWN]?.remove();
      complain("");
      card.scrollIntoView({ block: "nearest", behavior: "smooth" });
    } catch (error) {
      complain(error.message);
    }
    Object.assign($("explain"), { disabled: pad.isBlank, textContent: "Explain" });
  }

  function offer(sketches) {
    $("examples").replaceChildren(...sketches.map((sketch) => {
      const name = sketch.label ?? "sketch";
      const button = element("button", { title: name, "aria-label": name }, Viewer.canvas(...Viewer.paths(sketch, () => "plain")));
      button.onclick = () => pad.load(sketch);
      return button;
    }));
  }

  async function openFile(file) {
    if (!file) return;
    try {
      const sketches = await ask(`read?name=${encodeURIComponent(file.name)}`, file);
      offer([...(sketches.length > 1 ? sketches : []), ...setup.examples]);
      pad.load(sketches[0]);
    } catch (error) {
      complain(error.message);
    }
    $("file").value = "";
  }

  function saveSvg() {
    const href = `data:image/svg+xml,${encodeURIComponent(pad.toSvg())}`;
    element("a", { href, download: "drawing.svg" }).click();
  }

  const tools = [...document.querySelectorAll("[data-tool]")];
  for (const button of tools) {
    button.onclick = () => {
      pad.tool = $("pad").dataset.using = button.dataset.tool;
      for (const other of tools) other.setAttribute("aria-pressed", other === button);
    };
  }
  $("undo").onclick = () => pad.undo();
  $("clear").onclick = () => { pad.load({ strokes: [] }); tools[0].click(); };
  $("open").onclick = () => $("file").click();
  $("file").onchange = () => openFile($("file").files[0]);
  $("save-svg").onclick = saveSvg;
  $("model").onchange = modelChanged;
  $("method").onchange = methodChanged;
  $("form").onsubmit = (event) => { event.preventDefault(); explain(); };
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => { event.preventDefault(); openFile(event.dataTransfer.files[0]); });
  addEventListener("keydown", (event) => {
    if ((event.ctrlKey || event.metaKey) && event.key === "z" && event.target.tagName !== "INPUT") pad.undo();
  });

  $("model").append(...setup.models.map(({ name }) => new Option(name)));
  const offered = setup.methods.filter(({ name }) => setup.models.some(({ methods }) => methods.includes(name)));
  $("method").append(...offered.map(({ name }) => name).sort().map((name) => new Option(name)));
  offer(setup.examples);
  chooseMethod(() => true);
  modelChanged();
  pad.changed();
})();
