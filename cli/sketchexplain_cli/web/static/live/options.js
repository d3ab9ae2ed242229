// A method's options as form fields. Values stay text until the server checks them.

import { byId, element } from "../shared/dom.js";
import { spaced } from "../shared/words.js";

// `values` holds what the user has changed, by name. It is kept up to date, and `onChange` is told.
export function optionField(option, values, onChange) {
  const input = inputFor(option);
  const isCheckbox = input.type === "checkbox";
  const property = isCheckbox ? "checked" : "value";
  const usual = isCheckbox ? option.default : String(option.default ?? "");
  input.name = option.name;
  input[property] = values[option.name] ?? usual;
  input.oninput = () => {
    if ([usual, ""].includes(input[property])) delete values[option.name];
    else values[option.name] = input[property];
    input.ariaInvalid = null;
    onChange();
  };
  const help = option.repeated ? `${option.help} Separate several by commas.` : option.help;
  input.onfocus = () => (byId("option-help").textContent = help);
  input.setAttribute("aria-describedby", "option-help");
  return element("label", { title: help }, spaced(option.name), input);
}

function inputFor(option) {
  const mayBeOpen = option.default === null;
  if (option.type === "bool" && !mayBeOpen) return element("input", { type: "checkbox" });
  const choices = option.type === "bool" ? ["true", "false"] : option.choices;
  if (option.repeated || !choices.length) {
    return element("input", { type: "text", placeholder: option.default ?? "automatic" });
  }
  return element(
    "select",
    {},
    mayBeOpen && new Option("automatic", ""),
    choices.map((choice) => new Option(choice)),
  );
}
