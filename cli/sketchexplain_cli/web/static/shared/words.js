// Numbers and names as the pages print them.

export const percent = (share) => `${(100 * share).toFixed(1)}%`;

export const number = (value) => value.toLocaleString("en");

export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

// An option's or a column's name: `step_size` becomes "step size".
export const spaced = (name) => name.replaceAll("_", " ");

// { steps: 40, init: null } becomes "steps 40 · init automatic".
export function settingsText(settings) {
  return Object.entries(settings)
    .map(([name, value]) => `${spaced(name)}\u00a0${value ?? "automatic"}`)
    .join(" · ");
}
