// Building elements. Text is only ever set as text, so a label cannot become markup.

const SVG_TAGS = new Set(["svg", "g", "path", "image", "line", "title"]);

const isGiven = (value) => value !== undefined && value !== null && value !== false;

// An attribute that is a function, such as `onclick`, becomes a handler.
// Attributes and children that are null or false are left out.
export function element(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else if (isGiven(value)) node.setAttribute(name, value);
  }
  return fill(node, ...children);
}

// Replaces the node's children. Lists of children are opened.
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(2).filter(isGiven));
  return node;
}

export const byId = (id) => document.getElementById(id);

export const note = (text) => element("p", { class: "note" }, text);

export const muted = (...children) => element("p", { class: "muted" }, ...children);
