// What the user has chosen: models, method, target and options.
//
// Nothing here changes a choice. The server's plan says what "automatic" stands for, and why a choice cannot run.

import { byId, fill } from "../shared/dom.js";
import { settingsText } from "../shared/words.js";
import { recall, remember } from "./memory.js";
import { optionField } from "./options.js";
import { ask } from "./server.js";

const SELECTS = ["model", "other-model", "method", "target", "against"];

export class Form {
  // `onModels` is told when the models change, and `onPlan` when it is known whether the choice can run.
  constructor(setup, { onModels, onPlan }) {
    Object.assign(this, { setup, onPlan, isPicture: false, problem: null, planNumber: 0 });
    // The value of each select by its id, each method's own `options`, and those `common` to all.
    const first = { model: setup.first_model, method: setup.first_method, options: {}, common: {} };
    this.choice = recall("choice") ?? first;
    for (const id of SELECTS) {
      byId(id).onchange = () => {
        this.choice[id] = byId(id).value;
        remember("choice", this.choice);
        if (id === "method") this.showOptions();
        if (id.endsWith("model")) onModels();
        this.plan();
      };
    }
    this.offer("model", [["", "automatic"], ...setup.models]);
    this.offer("other-model", [["", "no other model"], ...setup.models]);
    this.showOptions();
  }

  // Null stands for the model that the command line would choose.
  get models() {
    const other = this.choice["other-model"];
    return [this.choice.model || null, ...(other ? [other] : [])];
  }

  get method() {
    return this.setup.methods.find(({ name }) => name === this.choice.method);
  }

  get options() {
    return (this.choice.options[this.choice.method] ??= {});
  }

  get question() {
    const { method, target, against } = this.choice;
    return { models: this.models, method, target: target || null, against: against || null };
  }

  get request() {
    return { ...this.question, ...this.choice.common, options: { ...this.options } };
  }

  // Pictures have their own automatic model.
  setPicture(isPicture) {
    if (isPicture === this.isPicture) return;
    this.isPicture = isPicture;
    this.plan();
  }

  async plan() {
    const number = ++this.planNumber;
    byId("form").ariaBusy = true;
    const plan = await ask("plan", { ...this.question, is_picture: this.isPicture }).catch((error) => ({ error }));
    if (number !== this.planNumber) return;
    this.problem = plan.problem;
    if (!plan.error) this.showChoices(plan);
    byId("plan").textContent = plan.error?.message ?? plan.problem ?? this.planText(plan);
    byId("plan").className = plan.error || plan.problem ? "note" : "muted";
    byId("form").ariaBusy = false;
    this.onPlan();
  }

  planText({ models, left_out }) {
    const { name, has_target } = this.method;
    const sentences = [`Runs on ${models.join(" and ")}.`];
    for (const [model, why] of Object.entries(left_out)) sentences.push(`Not on ${model}: ${why}.`);
    if (!has_target) sentences.push(`${name} has no target: it is the same for every class.`);
    return sentences.join(" ");
  }

  showChoices({ automatic_model, objections, classes, can_contrast }) {
    byId("model").options[0].text = `automatic: ${automatic_model}`;
    this.offer(
      "method",
      Object.entries(objections).map(([name, why]) => [name, why ? `${name}: ${why}` : name]),
    );
    for (const option of byId("method").options) option.disabled = Boolean(objections[option.value]);
    const known = [["label", "its label"], ["predicted", "its prediction"], ...classes];
    this.offer("target", [["", "automatic"], ...known]);
    this.offer("against", [["", "nothing"], ...known]);
    byId("against").disabled = !can_contrast && !this.choice.against;
  }

  // Each of `choices` is a name or a [value, text] pair. The user's choice stays, even if it is not among them.
  offer(id, choices) {
    const chosen = this.choice[id] ?? "";
    const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
    if (!pairs.some(([value]) => value === chosen)) pairs.push([chosen, chosen]);
    fill(
      byId(id),
      pairs.map(([value, text]) => new Option(text, value)),
    ).value = chosen;
  }

  showOptions() {
    const showChanged = () => {
      byId("changed-options").textContent = settingsText({ ...this.options, ...this.choice.common });
    };
    const changed = () => {
      remember("choice", this.choice);
      showChanged();
    };
    const own = (this.method?.options ?? []).map((option) => optionField(option, this.options, changed));
    fill(byId("options"), own, optionField(this.setup.seed, this.choice.common, changed));
    byId("option-help").textContent = "Choose a field to see what it does.";
    byId("summary").textContent = this.method?.summary ?? "";
    showChanged();
  }

  // Unfolds the options at the one that the server refused.
  pointAt(name) {
    const input = byId("options").querySelector(`[name="${name}"]`);
    if (!input) return;
    byId("folded").open = true;
    input.ariaInvalid = true;
    input.focus();
  }
}
