// Errors, in a bar that stays in sight wherever the page is scrolled.

import { byId } from "../shared/dom.js";

function dismiss() {
  byId("alert").hidden = true;
}

// Runs something that the user asked for, and shows why if it fails.
export async function attempt(work) {
  dismiss();
  try {
    await work();
  } catch (error) {
    if (error.name === "AbortError") return;
    byId("error").textContent = error.message;
    byId("alert").hidden = false;
  }
}

byId("dismiss").onclick = dismiss;
