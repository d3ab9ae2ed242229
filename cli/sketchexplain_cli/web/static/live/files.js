// Opening a file, and paging through its drawings. The server reads it, as the command line would.

import { byId, element, fill, muted } from "../shared/dom.js";
import { counted, number } from "../shared/words.js";
import { attempt } from "./alert.js";
import { offerButton } from "./offers.js";
import { withPhoto } from "./picture.js";
import { ask } from "./server.js";

export class Files {
  constructor(history, form) {
    Object.assign(this, { history, form, reading: null });
    byId("open").onclick = () => byId("file").click();
    byId("file").onchange = () => {
      this.open(byId("file").files[0]);
      byId("file").value = "";
    };
    addEventListener("dragover", (event) => event.preventDefault());
    addEventListener("drop", (event) => {
      event.preventDefault();
      this.open(event.dataTransfer.files[0]);
    });
  }

  open(file) {
    if (!file) return;
    attempt(async () => {
      const page = await this.showPage(file, 1);
      if (page.refusal) throw new Error(page.refusal); // the drawing on the pad stays
      this.history.load(page.drawings[0]);
    });
  }

  // `first` counts the file's usable drawings from 1. A later read abandons this one.
  async read(file, first) {
    this.reading?.abort();
    this.reading = new AbortController();
    const { signal } = this.reading;
    const query = new URLSearchParams({ name: file.name, first, model: this.form.models[0] ?? "" });
    byId("sources").ariaBusy = true;
    try {
      const page = await ask(`read?${query}`, file, signal);
      const drawings = await Promise.all(page.drawings.map((drawing) => withPhoto(drawing, file)));
      signal.throwIfAborted();
      return { ...page, drawings };
    } finally {
      if (!signal.aborted) byId("sources").ariaBusy = false;
    }
  }

  async showPage(file, first) {
    const page = await this.read(file, first);
    const offers = page.drawings.map((drawing) => offerButton(drawing, drawing.source, this.history));
    fill(byId("opened"), this.pager(file, page), element("div", { class: "offers" }, offers), skippedList(page));
    byId("opened").hidden = page.count === 1 && !page.skipped_count && !page.refusal;
    return page;
  }

  pager(file, { first, count, size }) {
    const title = muted(`${file.name}: ${counted(count, "drawing")}`);
    if (count <= size) return title;
    const turnTo = (start, id) =>
      attempt(async () => {
        await this.showPage(file, start);
        byId(id).focus();
      });
    const button = (id, text, start, disabled) =>
      element("button", { id, disabled, onclick: () => turnTo(start, id) }, text);
    const field = element("input", { id: "first", type: "text", inputmode: "numeric", value: first });
    field.onchange = () => turnTo(parseInt(field.value) || 1, "first");
    return element(
      "div",
      { class: "row pager" },
      title,
      element("label", { class: "beside" }, "From", field),
      button("earlier", "Previous", first - size, first === 1),
      button("later", "Next", first + size, first + size > count),
    );
  }
}

function skippedList({ skipped, skipped_count }) {
  if (!skipped_count) return null;
  const more = skipped_count - skipped.length;
  return element(
    "details",
    { class: "note", open: skipped_count === 1 },
    element("summary", {}, `${counted(skipped_count, "record")} skipped`),
    skipped.map((reason) => element("p", {}, reason)),
    more > 0 && element("p", {}, `and ${number(more)} more`),
  );
}
