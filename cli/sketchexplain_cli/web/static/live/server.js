// Asking the server. A failure is an Error whose message is meant for the user.

async function send(path, body, signal) {
  const request = { signal };
  if (body instanceof Blob) {
    Object.assign(request, { method: "POST", body });
  } else if (body) {
    const headers = { "Content-Type": "application/json" };
    Object.assign(request, { method: "POST", body: JSON.stringify(body), headers });
  }
  const response = await fetch(`api/${path}`, request).catch((error) => {
    throw signal?.aborted ? error : new Error("The server does not answer. Is it still running?");
  });
  if (response.ok) return response;
  const unexplained = { error: `The server failed (${response.status}); its terminal says why.` };
  const { error, option } = await response.json().catch(() => unexplained);
  throw Object.assign(new Error(error), { option });
}

// Aborting `signal` abandons the request, and the server stops working on it.
export async function ask(path, body, signal) {
  return (await send(path, body, signal)).json();
}

export async function askForFile(path, body) {
  const response = await send(path, body);
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  return new File([await response.blob()], name);
}
