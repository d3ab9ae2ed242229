// A run's results, a page of sketches at a time. Entries are parsed only when shown.
"use strict";

addEventListener("DOMContentLoaded", () => {
  const { element, card } = Viewer;
  const PER_PAGE = 12;
  const groups = new Map();
  for (const script of document.querySelectorAll("script[data-group]")) {
    groups.set(script.dataset.group, [...(groups.get(script.dataset.group) ?? []), script]);
  }
  const parse = (script) => JSON.parse(script.textContent);
  const scores = (groups.get("scores") ?? []).flatMap(parse);
  groups.delete("scores");
  const sketches = [...groups.values()];
  const [page, previous, next] = ["page", "previous", "next"].map((id) => document.getElementById(id));

  function scoreTable() {
    const columns = ["method", "metric", "value", "low", "high", "count", "note"];
    const text = (value) => (typeof value === "number" && !Number.isInteger(value) ? value.toFixed(3) : `${value ?? ""}`);
    const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, text(cell))));
    const rows = scores.map((score) => row("td", columns.map((column) => score[column])));
    return element("section", { class: "card" }, element("table", {}, row("th", columns), ...rows));
  }

  function sketchRow(scripts) {
    const entries = scripts.map(parse);
    const cards = entries.map((entry) => card(entry, { links: entry.files.map(fileLink) }));
    return element("section", {}, element("h2", {}, entries[0].source), element("div", { class: "compare" }, ...cards));
  }

  function fileLink(name) {
    return [name.endsWith(".npz") ? "result" : name.match(/(\w+)\.\w+$/)[1], encodeURIComponent(name)];
  }

  function show(number) {
    page.selectedIndex = number;
    previous.disabled = number === 0;
    next.disabled = number === page.length - 1;
    const rows = sketches.slice(number * PER_PAGE, (number + 1) * PER_PAGE).map(sketchRow);
    document.getElementById("report").replaceChildren(...(scores.length ? [scoreTable()] : []), ...rows);
    scrollTo(0, 0);
  }

  for (let first = 0; first < sketches.length; first += PER_PAGE) {
    page.add(new Option(`${first + 1} to ${Math.min(first + PER_PAGE, sketches.length)}`));
  }
  page.parentElement.hidden = page.length < 2;
  document.getElementById("count").textContent = `${sketches.length} sketch${sketches.length === 1 ? "" : "es"}`;
  page.onchange = () => show(page.selectedIndex);
  previous.onclick = () => show(page.selectedIndex - 1);
  next.onclick = () => show(page.selectedIndex + 1);
  show(0);
});
