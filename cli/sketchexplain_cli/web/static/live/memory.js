// What a reload must not lose. Each tab has its own.

export function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(name));
  } catch {
    return null; // the browser forbids storage
  }
}

export function remember(name, value) {
  try {
    sessionStorage.removeItem(name); // if the new value does not fit, an old one must not come back
    sessionStorage.setItem(name, JSON.stringify(value));
  } catch {
    // The page works without storage.
  }
}
