// The likeliest classes, for one model or two. An answer is never left standing beside another drawing.

import { byId, element, fill } from "../shared/dom.js";
import { percent } from "../shared/words.js";
import { forServer, isBlank } from "./drawing.js";
import { ask } from "./server.js";

// While a drawing is edited, the last answer may stay this long, so that the bars do not flicker.
const PATIENCE_MILLISECONDS = 250;

export class Predictions {
  constructor() {
    // `subject` counts the drawings and models asked about; an answer about an earlier one is dropped.
    Object.assign(this, { lists: [], subject: 0, next: null, isAsking: false, timer: null });
  }

  // `isNew` says that the drawing or the model is another one, and not the same a little changed.
  update(drawing, models, isNew) {
    this.lists = [byId("predictions"), byId("other-predictions")].slice(0, models.length);
    byId("other-predictions").hidden = models.length < 2;
    byId("other-predictions").ariaBusy = false;
    if (isNew || isBlank(drawing)) this.subject += 1;
    if (isBlank(drawing)) {
      this.next = null;
      this.say("Predictions appear here as you draw.", false);
      return;
    }
    if (isNew) this.showWaiting();
    else this.waitPatiently();
    this.next = { drawing: forServer(drawing), models };
    if (!this.isAsking) this.askUntilCurrent();
  }

  // One request is under way at a time; changes that come meanwhile fold into the next.
  async askUntilCurrent() {
    this.isAsking = true;
    while (this.next) {
      const { next: request, subject } = this;
      this.next = null;
      const answers = await ask("predict", request).catch(({ message }) => this.lists.map(() => ({ error: message })));
      if (subject === this.subject) this.show(answers.map(rowsOf), false);
      if (this.next) this.waitPatiently();
    }
    this.isAsking = false;
  }

  waitPatiently() {
    for (const list of this.lists) list.ariaBusy = true;
    this.timer ??= setTimeout(() => this.showWaiting(), PATIENCE_MILLISECONDS);
  }

  showWaiting() {
    this.say("Waiting for the model…", true);
  }

  say(text, isBusy) {
    this.show(
      this.lists.map(() => element("li", { class: "muted" }, text)),
      isBusy,
    );
  }

  show(contents, isBusy) {
    clearTimeout(this.timer);
    this.timer = null;
    for (const [index, list] of this.lists.entries()) fill(list, contents[index]).ariaBusy = isBusy;
  }
}

function rowsOf({ top, error }) {
  if (error) return element("li", { class: "note" }, error);
  return top.map(([name, value]) =>
    element(
      "li",
      { class: "guess" },
      element("span", { title: name }, name),
      element("progress", { value, "aria-label": name }),
      element("span", {}, percent(value)),
    ),
  );
}
