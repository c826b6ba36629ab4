// The whole gateway: its health, its totals, and a card for each collection.

import { collection, worstSeverity } from "./collection.js";
import { severity } from "./delivery.js";
import { h } from "./dom.js";
import { ago, disclosure, notice, since, worstFirst } from "./parts.js";
import { latest, plot, samplesOf } from "./plots.js";
import { storeTools } from "./store.js";
import { change, view } from "./view.js";
import { capital, count, number, perSecond } from "./words.js";

const subscribersOf = (deliveries) => [...new Set(deliveries.map((d) => d.subscriber))];

// verdict returns the tone, headline and explanation of the gateway's health.
export function verdict() {
  const s = view.status;
  if (view.unreachable) {
    const stale = s ? ` What you see is from ${new Date(s.time).toLocaleTimeString()}.` : "";
    return ["bad", "The gateway cannot be reached", `${view.unreachable} This page keeps trying.${stale}`];
  }
  if (!s) return ["idle", "Asking the gateway…", ""];
  if (s.error) return ["bad", "The gateway is not ready", [`${capital(s.error)}. `, since(s.failingSince)]];
  if (!s.healthy) {
    const failing = [
      s.config.errors && "the configuration",
      named("collection", s.collections.filter((c) => !c.healthy).map((c) => c.name)),
      named("subscriber", subscribersOf(s.deliveries.filter((d) => severity(d) === 2))),
    ];
    return ["bad", "Something needs attention", `See ${failing.filter(Boolean).join("; ")}.`];
  }
  if (s.collections.length === 0) return ["idle", "Nothing is configured yet", "The gateway is running, and waits for a source."];

  const extent = `${count(s.collections.length, "collection")} and ${count(subscribersOf(s.deliveries).length, "subscriber")}.`;
  if (s.upToDate) return ["good", s.deliveries.length > 0 ? "Everyone is up to date" : "All is well", extent];
  const reasons = [
    ...s.collections.map((c) => c.pending),
    ...s.deliveries.map((d) => d.pending && !s.collections.some((c) => c.pending === d.pending) && `${d.subscriber}: ${d.pending}`),
  ];
  const distinct = [...new Set(reasons.filter(Boolean))];
  const why = `${distinct.slice(0, 2).join("; ")}${distinct.length > 2 ? `; and ${number(distinct.length - 2)} more` : ""}.`;
  if (s.deliveries.some((d) => d.verification?.wrongSince)) return ["bad", "A subscriber's copy is wrong", why];
  if ([...s.collections, ...s.deliveries].some((part) => part.warning)) return ["warn", "Running, with a warning", why];
  if (s.collections.some((c) => c.silent && !c.waiting && !c.snapshot)) return ["warn", "A source is silent", why];
  if (s.deliveries.some((d) => d.state === "paused")) return ["idle", "A subscriber is paused", why];
  return ["busy", "Changes are on their way", why];
}

function named(kind, names) {
  if (names.length > 3) return count(names.length, kind);
  return names.length > 0 && `${kind}${names.length > 1 ? "s" : ""} ${new Intl.ListFormat("en").format(names)}`;
}

export function overview() {
  const s = view.status;
  const [tone, headline, explanation] = verdict();
  const stale = view.unreachable ? ".stale" : "";
  return [
    h("div.summary",
      h(`div.verdict.${tone}`, h("h1", { "aria-live": "polite" }, headline), h("p.muted", explanation)),
      s?.collections.length > 0 && totals(stale)),
    s && h(`div.content${stale}`,
      s.config.errors && notice("config", "bad", "The configuration has errors", s.config.errors,
        h("p.muted", since(s.config.failingSince), "An entry with an error keeps its last good definition, if it has one. The rest is in force.")),
      s.collections.length > 0 ? collections(s) : firstSteps(),
      footer(s)),
  ];
}

function totals(stale) {
  const total = (title, samples, field, format) =>
    h("div.total", h("p.kind", title), h("p.figure", format(latest(samples, field))), plot(samples, field));
  return h(`div.totals${stale}`,
    total("Coming in", samplesOf("in"), "rate", perSecond),
    total("Going out", samplesOf("out"), "rate", perSecond),
    total("Backlog", samplesOf("out"), "backlog", number));
}

function collections(s) {
  const deliveries = Map.groupBy(s.deliveries, (d) => d.collection);
  const of = (c) => deliveries.get(c.name) ?? [];
  const cards = worstFirst(s.collections, (c) => worstSeverity(c, of(c))).map((c) => collection(c, of(c)));
  const many = s.collections.length > 4 || s.deliveries.length > 8;
  return [(many || view.filter || view.onlyProblems) && filters(), cards, !cards.some(Boolean) && h("p.nothing.muted", "Nothing matches.")];
}

function filters() {
  const choose = (choice) => change(() => Object.assign(view, choice));
  return h("div.filters",
    h("input", { id: "filter", type: "search", placeholder: "Filter by name or URL", "aria-label": "Filter by name or URL",
      oninput: ({ target }) => choose({ filter: target.value.trim().toLowerCase() }) }),
    h("label", h("input", { id: "only-problems", type: "checkbox", onchange: ({ target }) => choose({ onlyProblems: target.checked }) }), "Only problems"));
}

const exampleFile = `collections:
  customers:
    poll:
      url: https://erp.example/sdshare/customers
subscribers:
  search:
    url: https://search.example/push
    collections: [customers]`;

const firstSteps = () =>
  h("section.card.steps",
    h("h2", "Connect a source to a subscriber"),
    h("ol",
      h("li", "See what your SDShare source offers. This prints configuration for each of its collections.",
        h("pre", "sdgate check --probe https://erp.example/sdshare/")),
      h("li", "Write ", h("code", "sdgate.yaml"), " where the gateway was started, or edit what ", h("code", "SDGATE_CONFIG"), " names.",
        h("pre", exampleFile)),
      h("li", "Save it. The gateway takes it up within seconds, and this page follows.")),
    h("p.muted", "No source at hand? ", h("code", "sdgate demo"), " runs one, with a gateway and a subscriber."));

function footer({ replica, replicas, config: { loaded, collections, subscribers } }) {
  return h("footer",
    disclosure("config", "Configuration in force", () => [
      h("p", "Loaded ", ago(loaded), ". Secrets are left out."),
      h("pre", JSON.stringify({ collections, subscribers }, null, 2)),
    ]),
    storeTools(),
    h("p", `Replica ${replica}`, replicas?.length > 1 && `, one of ${replicas.length}`, " · ", h("a", { href: "api/v1/status" }, "JSON")));
}
