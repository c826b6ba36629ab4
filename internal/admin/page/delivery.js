// One collection's way out to one subscriber.

import { act } from "./api.js";
import { h } from "./dom.js";
import { age, ago, badge, button, nextTry, notice, resources, since } from "./parts.js";
import { latest, plot, samplesOf } from "./plots.js";
import { tools, verified } from "./verify.js";
import { capital, count, duration, explain, number, perSecond } from "./words.js";

const states = {
  starting: ["idle", "Starting"],
  current: ["good", "Up to date"],
  sending: ["busy", "Sending"],
  waiting: ["idle", "Awaits its collection"],
  "rate-limited": ["busy", "Waits for its rate"],
  paused: ["idle", "Paused"],
  failing: ["bad", "Failing"],
  blocked: ["bad", "Blocked"],
};

const isWrong = (d) => d.verification?.wrongSince;

// severity is 2 for a failure, 1 for a warning, and otherwise 0.
export const severity = (d) => (!d.healthy || isWrong(d) ? 2 : d.warning ? 1 : 0);

const isStopped = (d) => d.state === "failing" || d.state === "blocked";

function stateOf(d) {
  if (d.parkedCount > 0 && !isStopped(d) && d.state !== "paused") return ["warn", `${number(d.parkedCount)} parked`];
  if (d.state === "current" && isWrong(d)) return ["bad", "Not equal"];
  if (d.state === "current" && !d.upToDate) return d.warning ? ["warn", "In doubt"] : ["busy", "Awaits changes"];
  return states[d.state] ?? ["idle", d.state];
}

export const deliveryHeadings = () =>
  h("div.columns.headings", { "aria-hidden": "true" }, ["Subscriber", "State", "Backlog", "Rate", "Last success"].map((text) => h("span", text)));

export function delivery(d) {
  const samples = samplesOf("out", d.collection, d.subscriber);
  const cell = (name, label, ...content) => h(`div.${name}`, h("span.label", `${label} `), content);
  return h("li.delivery", { key: d.subscriber, tabindex: -1, "data-subscriber": d.subscriber },
    h("div.columns",
      h("div.who", h("h3", d.subscriber), h("p.url", { title: d.url }, d.url)),
      h("div.state", { title: d.pending && capital(d.pending) }, badge(stateOf(d))),
      cell("backlog", "Backlog", h("span.figure", number(d.backlog)), plot(samples, "backlog")),
      cell("rate", "Rate", h("span.figure", perSecond(latest(samples, "rate"))), plot(samples, "rate")),
      cell("last", "Last success", d.lastSuccess ? ago(d.lastSuccess) : "none yet")),
    isStopped(d) && failure(d),
    d.suspectCount > 0 && suspects(d),
    d.parkedCount > 0 && parked(d),
    !isStopped(d) && d.backlog > 0 && age(d.oldest) > 60 && h("p.muted", oldest(d)),
    d.warning && notice("warning", "warn", "Its copy may be wrong", capital(d.warning)),
    d.verification && verified(d),
    tools(d));
}

const oldest = (d) => d.backlog > 0 && d.oldest && `The oldest change has waited ${duration(Math.max(0, age(d.oldest)))}. `;

const retry = (d) =>
  button("Retry now", () => act(["subscribers", d.subscriber, "retry"], { collection: d.collection }), `Retry now: ${d.subscriber}`);

function failure(d) {
  const error = d.error || d.lastError || "";
  const title = d.state === "blocked" ? "Delivery has stopped at a resource that the subscriber rejects" : explain("The subscriber", error);
  return notice("failure", "bad", title || "Changes are not getting through", error, h("p.muted", since(d.failingSince), oldest(d), nextTry(d.nextRetry)), retry(d));
}

const giveUp = (d) => (resource) =>
  act(["subscribers", d.subscriber, "give-up"], { collection: d.collection, resource }, {
    title: "Give up on this resource?",
    text: `${d.subscriber} will lack this version of ${resource}, and is sent the resource only when it changes again.`,
  });

function suspects(d) {
  return notice("suspects", "warn", `${count(d.suspectCount, "resource is", "resources are")} suspected`, "",
    h("p.muted", `The subscriber did not take ${d.suspectCount === 1 ? "it" : "them"}. It is not known whether it would take anything else.`),
    resources(`suspects/${d.collection}/${d.subscriber}`, d.suspects ?? [], d.suspectCount, giveUp(d)));
}

function parked(d) {
  return notice("parked", "warn", `${count(d.parkedCount, "resource is", "resources are")} parked`, "",
    h("p.muted", `The subscriber rejects ${d.parkedCount === 1 ? "it" : "them"}. Other changes are not held up.`),
    retry(d),
    resources(`parked/${d.collection}/${d.subscriber}`, d.parked ?? [], d.parkedCount, giveUp(d)));
}
