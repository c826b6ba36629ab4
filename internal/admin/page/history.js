// One resource's states as a timeline, each with what it changed and who got it.
import { authorized } from "./api.js";
import { h } from "./dom.js";
import { badge, date, disclosure, notice, shortened, source } from "./parts.js";
import { change, view } from "./view.js";
import { capital } from "./words.js";

export const tones = { accepted: "good", delivered: "good", waiting: "busy", parked: "warn", "out of date": "warn", "given up": "bad" };

// loadHistory adds the history to a lookup.
export async function loadHistory(lookup, period = {}) {
  const answer = await authorized("GET", "history", { uri: lookup.uri, ...period }).catch((error) => ({ error: error.message }));
  change(() => (lookup.history = answer));
}

export function history(lookup) {
  const { collections, error } = lookup.history ?? {};
  if (!error && !collections?.length && !(collections && lookup.found?.length)) return null;
  const onsubmit = (event) => {
    event.preventDefault();
    loadHistory(lookup, Object.fromEntries(new FormData(event.target)));
  };
  const time = (name) => h("label", { key: name }, capital(name), h("input", { name, placeholder: "90m, or 2024-05-17", autocomplete: "off" }));
  return h("div.history",
    h("div.tools", h("form.period", { onsubmit }, time("since"), time("until"), h("button", "Show history"))),
    error && notice("error", "bad", "The history cannot be shown", error),
    collections?.length === 0 && h("p.muted", "It has no state from that time."),
    collections?.map(timeline));
}

function timeline(t) {
  const [shown, more] = shortened(`timeline/${t.collection}`, t.states.toReversed(), 10);
  return h("section", { key: t.collection, "aria-label": `History in ${t.collection}` },
    h("h3", `History in ${t.collection}`),
    !t.kept && h("p.muted", "This collection keeps none. Set ", h("code", "history"), " on it to keep replaced states and deliveries."),
    h("ol.timeline",
      shown.map(revision),
      t.pruned && h("li.pruned", h("p", h("strong", "Pruned"), " while the log did not know it"), deliveries(`pruned/${t.collection}`, t.pruned))),
    more,
    t.more && h("p.muted", "There are earlier states. Ask for them with Until."));
}

function revision(r) {
  return h("li", { key: r.id },
    h("p", h("strong", r.deleted ? "Deleted" : r.first ? "Created" : "Changed"), " ", date(r.logged), h("span.muted", `, from a ${r.origin}`)),
    difference(r),
    deliveries(r.id, r.deliveries),
    !r.deleted && disclosure(`state/${r.id}`, "The whole state", () => source(r)));
}

function difference({ id, difference: d }) {
  if (!d) return h("p.muted", "What changed is not known.");
  const lines = [...(d.removed ?? []).map((text) => h("del.bad", `−\u00a0${text}`)), ...(d.added ?? []).map((text) => h("ins.good", `+\u00a0${text}`))];
  const [shown, more] = shortened(`difference/${id}`, lines, 20);
  return lines.length === 0 ? h("p.muted", "It says the same as the state before it.") : [h("pre.difference", { tabindex: 0 }, shown), more];
}

function deliveries(key, events) {
  const [shown, more] = shortened(`events/${key}`, events, 6, (e) => e.outcome === "parked" || e.outcome === "given up");
  return [
    h("ul", shown.map((e) => h("li.line", e.subscriber, badge([tones[e.outcome] ?? "idle", capital(e.outcome)]),
      h("span.muted", date(e.time), e.url && ` at ${e.url}`, e.reason && `${e.time ? ": " : ""}${e.reason}`)))),
    more,
  ];
}
