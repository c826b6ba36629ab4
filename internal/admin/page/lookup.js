// One resource: its current fragment, and who has it.

import { authorized } from "./api.js";
import { h } from "./dom.js";
import { history, loadHistory, tones } from "./history.js";
import { badge, button, date, disclosure, facts, notice, shortened, since, source } from "./parts.js";
import { change, view } from "./view.js";
import { capital } from "./words.js";

export async function lookUp(uri) {
  const asked = { uri };
  change(() => (view.lookup = asked));
  const answer = await authorized("GET", "lookup", { uri }).catch((error) => ({ error: error.message }));
  if (view.lookup !== asked) return;
  change(() => (view.lookup = answer && { uri, ...answer }));
  if (answer?.found) loadHistory(view.lookup);
}

export function lookup() {
  if (!view.lookup) return null;
  const { uri, found, stuck, error } = view.lookup;
  const close = () => {
    document.getElementById("uri").focus();
    change(() => (view.lookup = null));
  };
  return h("section.card.lookup", { "aria-label": "Lookup" },
    h("header", h("h2", h("code.uri", uri)), button("Close", close)),
    h("div", { role: "status" },
      error && notice("error", "bad", "The lookup failed", error),
      !error && !found && h("p.muted", "Looking…"),
      stuck?.map((s) => notice(s.collection, "warn", `A change is stuck on its way into ${s.collection}`, s.reason, h("p.muted", since(s.since)))),
      found?.length === 0 && !stuck && h("p.muted", "No collection holds this resource. The URI must be exactly as the source gives it.")),
    found?.map(fragment),
    history(view.lookup));
}

function fragment(f) {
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
    (f.body || f.bodyBase64) && disclosure(`body/${f.collection}`, f.body ? "Fragment" : "Fragment, in Base64", () => source(f), true));
}

const holder = (s) =>
  h("div.holder", { key: s.name }, h("p.line", s.name, badge([tones[s.state] ?? "idle", capital(s.state)])), s.reason && h("p.detail", s.reason));
