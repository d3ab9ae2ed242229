// Every view has an address, such as #view=grid&label=cat&page=2, so Back, reload and links all work.

export function currentPlace() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

export function addressOf(place) {
  const given = Object.entries(place).filter(([, value]) => value !== undefined && value !== "");
  return `#${new URLSearchParams(given)}`;
}

export function goTo(place) {
  location.hash = addressOf(place);
}

export const gridAddress = (filters) => addressOf({ view: "grid", ...filters });
