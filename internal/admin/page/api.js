// Requests to the gateway, and the questions that some of them put to the reader.

import { events } from "./view.js";

const byID = (id) => document.getElementById(id);

// request returns the JSON at a path below api/v1/, or throws an error fit to be shown. With raw, it
// returns the response, which may take any time.
export async function request(path, { timeout = 60_000, raw, ...options } = {}) {
  const response = await fetch(`api/v1/${path}`, { ...options, signal: raw ? null : AbortSignal.timeout(timeout) }).catch((error) => {
    throw new Error(error.name === "TimeoutError" ? `No answer came within ${timeout / 1000} seconds.` : "The connection failed.");
  });
  if (response.ok && raw) return response;
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  const message = body?.error ?? `The answer was a ${response.status}, and not from sdgate.`;
  throw Object.assign(new Error(message), { status: response.status });
}

// linesOf yields each line of JSON in a response, as it comes.
export async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", read; !(read = await reader.read()).done;) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

// authorized is request with the admin token, which it asks for if the gateway wants one.
// It returns null if the reader declines.
export async function authorized(method, path, query, options) {
  let token = sessionStorage.getItem("sdgate-token") ?? "";
  for (;;) {
    try {
      const headers = token ? { Authorization: `Bearer ${asBytes(token)}` } : {};
      return await request(`${path}?${new URLSearchParams(query)}`, { ...options, method, headers });
    } catch (error) {
      if (error.status !== 401) throw error;
    }
    token = await askForToken(token !== "");
    sessionStorage.setItem("sdgate-token", token);
    if (!token) return null;
  }
}

// A header holds bytes, and the gateway's token is UTF-8.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

async function askForToken(refused) {
  byID("token-refused").hidden = !refused;
  const token = (await ask(byID("token"))) ? byID("token-value").value.trim() : "";
  byID("token-value").value = "";
  return token;
}

function ask(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}

export function confirmed({ title, text }) {
  byID("confirm-title").textContent = title;
  byID("confirm-text").textContent = text;
  return ask(byID("confirm"));
}

// act asks for an action, and shows the gateway's answer. With a question, it puts that first.
export async function act(path, query, question, method = "POST") {
  if (question && !(await confirmed(question))) return;
  try {
    const reply = await authorized(method, path.map(encodeURIComponent).join("/"), query);
    if (reply) toast(reply.message, 6_000);
  } catch (error) {
    toast(`That did not work: ${error.message}`, 20_000);
  }
  events.dispatchEvent(new Event("acted"));
}

let toastTimer;

export function toast(text, duration) {
  byID("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byID("toast").textContent = ""), duration);
}
