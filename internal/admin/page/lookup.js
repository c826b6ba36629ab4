// One resource: its current fragment, and who has it.

import { authorized } from "./api.js";
import { h } from "./dom.js";
import { badge, button, disclosure, facts, notice, shortened } from "./parts.js";
import { change, view } from "./view.js";
import { capital, number } from "./words.js";

const MAX_SHOWN = 100_000; // characters of a fragment
const tones = { delivered: "good", waiting: "busy", parked: "warn", "given up": "bad" };

export async function lookUp(uri) {
  const asked = { uri };
  change(() => (view.lookup = asked));
  const answer = await authorized("GET", "lookup", { uri }).catch((error) => ({ error: error.message }));
  if (view.lookup === asked) change(() => (view.lookup = answer && { uri, ...answer }));
}

export function lookup() {
  if (!view.lookup) return null;
  const { uri, found, error } = view.lookup;
  const close = () => {
    document.getElementById("uri").focus();
    change(() => (view.lookup = null));
  };
  return h("section.card.lookup", { "aria-label": "Lookup" },
    h("header", h("h2", h("code.uri", uri)), button("Close", close)),
    h("div", { role: "status" },
      error && notice("error", "bad", "The lookup failed", error),
      !error && !found && h("p.muted", "Looking…"),
      found?.length === 0 && h("p.muted", "No collection holds this resource. The URI must be exactly as the source gives it.")),
    found?.map(fragment));
}

function fragment(f) {
  const date = (time) => time && h("time", { datetime: time, title: time }, new Date(time).toLocaleString());
  const body = f.body ?? f.bodyBase64;
  const [holders, more] = shortened(`holders/${f.collection}`, f.subscribers, 8, (s) => s.state !== "delivered");
  return h("div.found", { key: f.collection },
    h("h3", `In ${f.collection} `, f.deleted && badge(["idle", "Deleted"])),
    facts([
      ["Changed", date(f.updated)],
      ["Logged", [date(f.logged), `, from a ${f.origin}`]],
      ["Type", f.mediaType],
      ["Identifiers", f.identifiers.length > 1 && f.identifiers.map((id) => h("p", h("code.uri", id.iri), h("span.muted", ` ${id.kind}`)))],
      ["Subscribers", holders.length > 0 && [holders.map(holder), more]],
    ]),
    body && disclosure(`body/${f.collection}`, f.body ? "Fragment" : "Fragment, in Base64", () => [
      h("pre", { tabindex: 0 }, body.slice(0, MAX_SHOWN)),
      body.length > MAX_SHOWN && h("p.muted", `The first ${number(MAX_SHOWN)} characters of ${number(body.length)}.`),
    ], true));
}

const holder = (s) =>
  h("div.holder", { key: s.name }, h("p.line", s.name, badge([tones[s.state] ?? "idle", capital(s.state)])), s.reason && h("p.detail", s.reason));
