// What is amiss or under way on a collection's way in.

import { act } from "./api.js";
import { h } from "./dom.js";
import { ago, button, nextTry, notice, resources, since } from "./parts.js";
import { bytes, capital, count, explain, number } from "./words.js";

export const isRefusing = ({ pushes }) =>
  pushes?.lastRefusal && !(Date.parse(pushes.lastAccepted) > Date.parse(pushes.lastRefusal.time));

export const isDump = (c) => c.origin === "dump";

export const isView = (c) => c.origin === "view";

// worded calls what the log is compared with by its own name.
export function worded(c, text) {
  if (isView(c)) return text.replaceAll("snapshot", "comparison");
  return c.origin === "poll" ? text : text.replace(/\b([Aa]) snapshot/g, "$1n export").replaceAll("snapshot", "export");
}

const failures = { poll: "Polling fails", dump: "The dump cannot be read", view: "The view is not kept up" };

export const originNotices = (c) => [
  c.error && notice("error", "bad", c.source ? explain("The source", c.error) || failures[c.origin] || "The source cannot be read" : "Pushes cannot be accepted", c.error,
    h("p.muted", since(c.failingSince)), c.source && retry(c)),
  c.snapshot && snapshot(c, c.snapshot),
  c.lastResync?.stopped && stopped(c),
  c.failingCount > 0 && (isView(c) ? leftOut(c) : failing(c)),
  c.warning && notice("warning", "warn", "Warning", capital(c.warning), h("p.muted", since(c.warningSince)), !c.source && !c.healthy && vouch(c)),
  isRefusing(c) && refusal(c.pushes.lastRefusal),
];

const retry = (c) => button("Retry now", () => act(["collections", c.name, "retry"]), `Retry now: ${c.name}`);

const vouch = (c) =>
  button("Confirm", () => act(["collections", c.name, "resync"], { confirm: true }, {
    title: `Is ${c.name} complete again?`,
    text: "Go ahead only once its senders have pushed everything again. All that it holds is then sent and served as current.",
  }));

export const resync = (c) =>
  button("Resync", () => act(["collections", c.name, "resync"], {}, {
    title: `Resync ${c.name}?`,
    text: `${isView(c) ? `The view is compared with ${c.source}` : worded(c, "The source's snapshot is downloaded and compared with the log")}. Subscribers are sent the differences, deletions too.`,
  }));

const phases = {
  queued: "A snapshot is waiting its turn",
  building: "The source is building a snapshot",
  downloading: "Downloading a snapshot",
  splitting: "Splitting the snapshot into resources",
  comparing: "Comparing the snapshot with the log",
  logging: "Logging the snapshot's resources",
};

function snapshot(c, s) {
  if (s.phase === "failed") {
    return notice("snapshot", "bad", "The snapshot could not be loaded", s.error, h("p.muted", since(c.failingSince), nextTry(s.nextRetry)), retry(c));
  }
  const amount = s.phase === "downloading" ? bytes : number;
  let title = worded(c, phases[s.phase] ?? s.phase);
  if (isDump(c) && s.phase === "building") title = "The file is still being written";
  if (isView(c)) title = `${s.phase === "queued" ? "Waiting to compare" : "Comparing"} the view with ${c.source}`;
  return notice("snapshot", "busy", title, s.error && `The last try failed: ${s.error}`,
    h("progress", { "aria-label": title, max: s.total, value: s.total && s.done }),
    h("p.muted", s.done > 0 && `${amount(s.done)} ${s.total ? `of ${amount(s.total)}` : "so far"}. `, s.reason && `Reason: ${s.reason}.`));
}

function stopped(c) {
  const confirm = () =>
    act(["collections", c.name, "resync"], { confirm: true }, {
      title: `${worded(c, "Trust the next snapshot")} of ${c.name}?`,
      text: `${isView(c) ? `${c.source} is read` : worded(c, "The snapshot is fetched")} again. Every resource that it lacks is deleted, at every subscriber, however many they are.`,
    });
  return notice("stopped", "bad", "A resync needs your decision", c.lastResync.stopped, h("p.muted", since(c.failingSince)), button("Confirm", confirm));
}

function failing(c) {
  const giveUp = (resource) =>
    act(["collections", c.name, "give-up"], { resource }, {
      title: "Give up on this fragment?",
      text: `No subscriber will get this change to ${resource}. It is fetched only when the source lists it again.`,
    });
  return notice("failing", "warn", `${count(c.failingCount, "fragment")} cannot be fetched`, "",
    h("p.muted", "Other changes are not held up."),
    retry(c),
    resources(`failing/${c.name}`, c.failing ?? [], c.failingCount, giveUp));
}

function leftOut(c) {
  const giveUp = (resource) =>
    act(["collections", c.name, "give-up"], { resource }, {
      title: "Stop listing this resource?",
      text: `${resource} stays out of the view, and is listed again when it changes.`,
    });
  return notice("failing", "warn", `${count(c.failingCount, "resource")} cannot be filtered safely`, "",
    resources(`failing/${c.name}`, c.failing ?? [], c.failingCount, giveUp));
}

const refusal = (r) =>
  notice("refusal", "warn", "The last push was refused", [r.resource, r.reason], h("p.muted", `The sender got a ${r.status}, `, ago(r.time), "."));
