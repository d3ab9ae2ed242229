// Draws explanations, for the live page and for a run's index.html.
// Coordinates are thousandths of a canvas unit; a stroke is [x, y, x, y, ...]. Text is only ever set as text.
"use strict";

const Viewer = (() => {
  const SVG_TAGS = new Set(["svg", "g", "path", "image", "line", "title"]);
  const FRAME_MILLISECONDS = 70;

  function element(tag, attributes = {}, ...children) {
    const node = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
  }

  const pathData = (stroke) => `M${stroke[0]} ${stroke[1]}L${stroke.join(" ")}`;
  const pen = (index) => `pen-${index % 10}`;
  const percent = (thousandths) => `${(thousandths / 10).toFixed(1)}%`;
  const canvas = (...children) => element("svg", { class: "canvas", viewBox: "-1000 -1000 2000 2000" }, ...children);
  const figure = (picture, ...caption) => element("figure", {}, picture, element("figcaption", {}, ...caption));
  const row = (...children) => element("div", { class: "figures" }, ...children);

  function paths(sketch, classOf = pen) {
    const dots = (sketch.dots ?? []).map((value, index) => (index % 2 ? ` ${value}h0` : `M${value}`)).join("");
    const strokes = sketch.strokes.map((stroke, index) => element("path", { d: pathData(stroke), class: classOf(index) }));
    return dots ? [element("path", { d: dots, class: "plain" })] : strokes;
  }

  function centre(stroke) {
    const mean = (axis) => stroke.reduce((sum, value, index) => sum + (index % 2 === axis) * value, 0) / (stroke.length / 2);
    return [mean(0), mean(1)];
  }

  function arrow([x, y], [toX, toY], kind) {
    const angle = Math.atan2(toY - y, toX - x);
    const barb = (turn) => `${toX - 80 * Math.cos(angle + turn)} ${toY - 80 * Math.sin(angle + turn)}`;
    return element("path", { d: `M${x} ${y}L${toX} ${toY}M${barb(0.5)}L${toX} ${toY}L${barb(-0.5)}`, class: `arrow ${kind}` });
  }

  // One run of a trajectory; `show(frame)` moves its strokes.
  function runView(part, sketch, run) {
    const strokes = paths(sketch);
    const marks = element("g");
    const ghost = part.arrows ? paths(sketch, () => "faint") : [];
    const caption = element("span");
    function show(frame) {
      const at = part.locations[run][frame];
      marks.replaceChildren();
      (part.frames?.[frame] ?? sketch.strokes).forEach((stroke, index) => {
        const moved = stroke.map((value, place) => value - stroke[place % 2] + at[2 * index + (place % 2)]);
        strokes[index].setAttribute("d", pathData(moved));
        const [from, to] = [centre(sketch.strokes[index]), centre(moved)];
        if (to.some((value) => Math.abs(value) > 1000)) {
          const edge = (limit) => to.map((value) => (value * limit) / Math.max(...to.map(Math.abs)));
          marks.append(arrow(edge(830), edge(980), pen(index)));
        } else if (part.arrows && Math.hypot(to[0] - from[0], to[1] - from[1]) > 20) {
          marks.append(arrow(from, to, pen(index)));
        }
      });
      caption.textContent = percent(part.confidence[run][frame]);
    }
    return { picture: canvas(...ghost, ...strokes, marks), caption, show };
  }

  function trajectory(part, entry, { autoplay }) {
    const last = part.steps.length - 1;
    const main = runView(part, entry.sketch, 0);
    const restarts = part.locations.length > 1 ? part.locations.map((_, run) => runView(part, entry.sketch, run)) : [];
    const scrubber = element("input", { type: "range", min: 0, max: last, "aria-label": "Step" });
    const button = element("button", { class: "play", type: "button" }, "Play");
    const step = element("span", { class: "step" });
    const cursor = element("line", { y1: -40, y2: 1040, class: "cursor" });
    const curve = (values, kind) => element("path", { d: pathData(values.flatMap((value, frame) => [frame, 1000 - value])), class: kind });
    const transfer = part.source_confidence && entry.source_class !== entry.target;
    const chart = element("svg", { class: "chart", viewBox: `0 -40 ${last} 1080`, preserveAspectRatio: "none" },
      ...part.confidence.slice(1).map((values) => curve(values, "faint")),
      ...(transfer ? [curve(part.source_confidence[0], "source")] : []), curve(part.confidence[0], "target"), cursor);
    const legend = element("p", { class: "legend" }, element("span", { class: "target" }, `confidence in ${entry.target}`),
      ...(transfer ? [element("span", { class: "source" }, entry.source_class)] : []));

    let timer = null;
    function show(frame) {
      scrubber.value = frame;
      step.textContent = `step ${part.steps[frame]}`;
      cursor.setAttribute("transform", `translate(${frame})`);
      for (const view of [main, ...restarts]) view.show(frame);
    }
    function pause() {
      clearInterval(timer);
      timer = null;
      button.textContent = "Play";
    }
    function play() {
      if (scrubber.valueAsNumber === last) show(0);
      button.textContent = "Pause";
      timer = setInterval(() => (scrubber.valueAsNumber < last ? show(scrubber.valueAsNumber + 1) : pause()), FRAME_MILLISECONDS);
    }
    button.onclick = () => (timer ? pause() : play());
    scrubber.oninput = () => { pause(); show(scrubber.valueAsNumber); };
    show(last);
    if (autoplay && !matchMedia("(prefers-reduced-motion: reduce)").matches) play();

    const small = restarts.map((view) => figure(view.picture, view.caption));
    return element("div", { class: "trajectory" },
      row(figure(canvas(...paths(entry.sketch)), "as drawn"), figure(main.picture, step, " · ", main.caption)),
      element("div", { class: "column tight" },
        element("div", { class: "player" }, legend, button, chart, scrubber),
        ...(small.length ? [element("p", { class: "muted" }, "Restarts, most confident first"), element("div", { class: "restarts" }, ...small)] : [])));
  }

  function strokeScores(part, entry) {
    const largest = Math.max(...part.values.map(Math.abs)) || 1;
    const coloured = paths(entry.sketch, (index) => (part.values[index] < 0 ? "against" : "for"));
    coloured.forEach((path, index) => {
      path.setAttribute("opacity", part.flat ? 0 : Math.abs(part.values[index]) / largest);
      path.append(element("title", {}, `stroke ${index + 1}: ${part.values[index].toPrecision(3)}`));
    });
    return figure(canvas(...paths(entry.sketch, () => "faint"), ...coloured), `${part.meaning}: red is high, blue negative`);
  }

  function heatmap(part, entry) {
    const image = (href) => element("image", { href, x: -1000, y: -1000, width: 2000, height: 2000 });
    const masks = ["kept", "excluded"].filter((name) => part[name]).map((name) => figure(canvas(image(part[name])), name));
    return [figure(canvas(image(part.heat), ...paths(entry.sketch, () => "plain")), `red is for ${entry.target}, blue against`), ...masks];
  }

  function attention(part, entry) {
    const choice = (name, items) => element("select", { "aria-label": name },
      ...items.map((_, index) => new Option(items.length > 1 ? `${name} ${index + 1}` : `all ${name}s`)));
    const [layer, head] = [choice("layer", part.weights), choice("head", part.weights[0])];
    const centres = entry.sketch.strokes.map(centre);
    const links = element("g");
    function show() {
      const weights = part.weights[layer.selectedIndex][head.selectedIndex];
      const pairs = centres.flatMap((_, from) => centres.map((__, to) => [weights[from + 1][to + 1], from, to]));
      const strongest = pairs.filter(([, from, to]) => from !== to).sort((a, b) => b[0] - a[0]).slice(0, 16);
      links.replaceChildren(...strongest.map(([weight, from, to]) => {
        const link = arrow(centres[from], centres[to], "for");
        link.setAttribute("opacity", weight / (strongest[0][0] || 1));
        return link;
      }));
    }
    layer.onchange = head.onchange = show;
    show();
    return figure(canvas(...paths(entry.sketch, () => "plain"), links), "strongest attention ", layer, " ", head);
  }

  const STILLS = { stroke_scores: strokeScores, heatmap, attention };

  // `links` holds [text, address] pairs.
  function card(entry, { autoplay = false, links = [] } = {}) {
    const goal = entry.target === entry.source_class ? entry.target : `${entry.source_class} → ${entry.target}`;
    const moving = entry.parts.filter((part) => part.kind === "trajectory").map((part) => trajectory(part, entry, { autoplay }));
    const stills = entry.parts.filter((part) => STILLS[part.kind]).flatMap((part) => STILLS[part.kind](part, entry));
    const beside = moving[0]?.firstChild;
    beside?.append(...stills);
    return element("article", { class: `card result${beside ? " wide" : ""}` },
      element("div", { class: "row spread" },
        element("h3", {}, `${entry.method} · ${goal}`),
        element("p", { class: "muted" }, `${entry.model} predicts ${entry.prediction}`)),
      ...entry.notes.map((note) => element("p", { class: "note" }, note)),
      ...(beside ? moving : [row(...stills)]),
      element("div", { class: "row links" }, ...links.map(([text, href]) => element("a", { href, download: "" }, text))));
  }

  return { element, pathData, paths, canvas, card };
})();
