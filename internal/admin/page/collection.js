// One collection's card: its source, itself, and its subscribers.

import { delivery, deliveryHeadings, severity } from "./delivery.js";
import { h } from "./dom.js";
import { isRefusing, isView, originNotices, resync, worded } from "./origin.js";
import { ago, badge, disclosure, facts, shortened, worstFirst } from "./parts.js";
import { latest, plot, samplesOf } from "./plots.js";
import { view } from "./view.js";
import { count, number, perSecond } from "./words.js";

const ownSeverity = (c) => (!c.healthy ? 2 : c.warning || c.silent || isRefusing(c) ? 1 : 0);
export const worstSeverity = (c, deliveries) => Math.max(ownSeverity(c), ...deliveries.map(severity));

// collection returns null if the reader's filter leaves nothing of it.
export function collection(c, deliveries) {
  const matches = (...texts) => texts.some((text) => text?.toLowerCase().includes(view.filter));
  const own = matches(c.name, c.source);
  // What holds the focus counts as a problem, so that it does not vanish as the reader mends it.
  const focused = (kind) => document.activeElement?.closest(`[data-${kind}]`)?.dataset[kind];
  const inUse = focused("collection") === c.name;
  const ownProblem = ownSeverity(c) || inUse;
  const hasProblem = (d) => severity(d) || (inUse && focused("subscriber") === d.subscriber);
  const chosen = deliveries.filter((d) => (own || matches(d.subscriber, d.url)) && (!view.onlyProblems || hasProblem(d)));
  if (chosen.length === 0 && !(own && (ownProblem || !view.onlyProblems))) return null;

  const [shown, more] = shortened(c.name, worstFirst(chosen, severity), chosen.length > 8 ? 4 : 8, hasProblem);
  return h("section.card.collection", { key: c.name, tabindex: -1, "aria-label": c.name, "data-collection": c.name },
    h("div.flow", source(c), log(c), audience(c, deliveries)),
    isView(c) && derivation(c),
    h("div.notices", originNotices(c)),
    shown.length > 0 && [deliveryHeadings(), h("ul.deliveries", shown.map(delivery))],
    h("div.foot", more, disclosure(`details/${c.name}`, "Details", () => details(c, deliveries))));
}

function source(c) {
  const heard = c.source ? c.lastPoll : c.pushes?.lastAccepted;
  return h("div.stage",
    h("p.kind", isView(c) ? "View of" : "Source"),
    h("p.address", { title: c.source }, isView(c) ? linkTo(c.source) : c.source?.replace(/^https?:\/\//, "") ?? `POST /push/${c.name}`),
    h("p.line", badge(sourceState(c)), heard && h("span.muted", isView(c) ? "caught up " : c.source ? "last answer " : "last push ", ago(heard))));
}

const linkTo = (name) =>
  h("button.more", { type: "button", "aria-label": `Go to ${name}`, onclick: () => document.querySelector(`[data-collection="${CSS.escape(name)}"]`)?.focus() }, name);

// derivation says what a view keeps of its base.
function derivation(c) {
  const rules = view.status.config.collections[c.name]?.view ?? {};
  const rule = (key, words) => rules[key]?.length > 0 && h("span", { key }, `, ${words} `, rules[key].map((iri, i) => [i > 0 && " or ", h("code.uri", iri)]));
  return h("p.derivation.muted", `What ${c.source} holds`,
    rule("types", "of the type"), rule("prefixes", "whose URI starts with"), rule("properties", "with only"), rule("omit", "never with"), ".");
}

function sourceState(c) {
  if (c.error || c.snapshot?.error) return ["bad", "Failing"];
  if (c.lastResync?.stopped) return ["bad", "Resync stopped"];
  if (c.snapshot) return ["busy", "Loading"];
  if (c.failingCount > 0) return ["warn", `${number(c.failingCount)} failing`];
  if (c.log?.restore?.held) return ["warn", "Restored"];
  if (c.rateLimited) return ["busy", "Waits for its rate"];
  if (c.waiting > 0) return ["busy", `${number(c.waiting)} to ${isView(c) ? "filter" : "fetch"}`];
  if (c.silent) return ["warn", "Silent"];
  if (isRefusing(c)) return ["warn", "Push refused"];
  if (!c.source) return c.pushes?.lastAccepted ? ["good", "Receiving"] : ["idle", "Awaits a push"];
  return c.lastPoll ? ["good", { poll: "Polling", dump: "Watching", view: "Following" }[c.origin] ?? "Running"] : ["idle", "Starting"];
}

function log(c) {
  const samples = samplesOf("in", c.name);
  return h("div.stage",
    h("p.kind", "Collection"),
    h("h2", c.name),
    h("p.line", h("span.muted", `${count(c.resources, "resource")} · ${perSecond(latest(samples, "rate"))}`), plot(samples, "rate")));
}

function audience(c, deliveries) {
  const well = deliveries.filter((d) => severity(d) < 2);
  const failing = deliveries.length - well.length;
  const current = well.filter((d) => d.upToDate).length;
  const paused = well.filter((d) => d.state === "paused").length;
  const behind = deliveries.length - failing - current - paused;
  return h("div.stage",
    h("p.kind", "Subscribers"),
    h("p.address", deliveries.length > 0 ? count(deliveries.length, "subscriber") : "None yet", c.served && ", and a feed"),
    h("p.line",
      failing > 0 && badge(["bad", `${number(failing)} in trouble`]),
      current > 0 && badge(["good", `${number(current)} up to date`]),
      behind > 0 && badge(["busy", `${number(behind)} behind`]),
      paused > 0 && badge(["idle", `${number(paused)} paused`]),
      deliveries.length === 0 && h("span.muted", "One that you add is sent the whole log.")));
}

function details(c, deliveries) {
  const { pushes, lastResync: r } = c;
  const recovered = deliveries.filter((d) => d.healthy && d.lastError);
  return [
    facts([
      ["Source", c.source],
      ["Cursor", c.cursor],
      ["To be fetched", c.waiting > 0 && count(c.waiting, "resource")],
      ["Skipped", c.unidentified > 0 && `${count(c.unidentified, "entry", "entries")} with no identity`],
      ["Pushes", pushes && `${number(pushes.accepted)} accepted, ${number(pushes.refused)} refused`],
      ["Last refusal", pushes?.lastRefusal && [ago(pushes.lastRefusal.time), `: ${pushes.lastRefusal.reason}`]],
      [worded(c, "Last snapshot"), r && [ago(r.finished), `: ${count(r.resources, "resource")}, ${number(r.changed)} changed, ${number(r.deleted)} deleted`]],
      ["Its notes", r?.notes?.map((note) => h("p", note))],
      ["Replica", c.replica],
      ["Past errors", recovered.length > 0 && recovered.map((d) => h("p", { key: d.subscriber }, `${d.subscriber}, `, ago(d.lastFailure), `: ${d.lastError}`))],
    ]),
    c.source && resync(c),
  ];
}
