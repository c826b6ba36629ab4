// The last two minutes of each rate and backlog, and their plots.

import { h } from "./dom.js";

export const INTERVAL = 2000; // between samples, in ms
const SPAN = 120_000;
const SMOOTHING = 10_000; // a rate is the mean over this long, since changes come in batches

let series = new Map(); // key → samples of { time, counter, worker, added, elapsed, rate, backlog }

export const samplesOf = (...key) => series.get(key.join("/")) ?? [];

// record adds a status to the samples, and forgets whatever it no longer lists.
export function record(status) {
  const time = performance.now();
  const next = new Map();
  const add = (key, counter, worker, backlog = 0) => {
    const samples = samplesOf(key).filter((s) => time - s.time <= SPAN);
    const last = samples.at(-1);
    // A counter starts again with its worker, and reads zero while the worker does not answer.
    const continues = last && last.worker === worker && counter >= last.counter;
    const sample = { time, counter, worker, backlog, added: continues ? counter - last.counter : 0, elapsed: continues ? time - last.time : 0 };
    const recent = [...samples, sample].filter((s) => time - s.time < SMOOTHING);
    if (last) sample.rate = (1000 * sum(recent, "added")) / Math.max(sum(recent, "elapsed"), INTERVAL);
    next.set(key, [...samples, sample]);
    return sample;
  };
  const incoming = status.collections.map((c) => add(`in/${c.name}`, c.logged, c.replica ?? !c.error));
  const outgoing = status.deliveries.map((d) => add(`out/${d.collection}/${d.subscriber}`, d.delivered, d.replica, d.backlog));
  for (const [key, parts] of Object.entries({ in: incoming, out: outgoing })) {
    const total = { time, rate: samplesOf(key).length > 0 ? sum(parts, "rate") : undefined, backlog: sum(parts, "backlog") };
    next.set(key, [...samplesOf(key).filter((s) => time - s.time <= SPAN), total]);
  }
  series = next;
}

export const sum = (items, field) => items.reduce((total, item) => total + (item[field] ?? 0), 0);
export const latest = (samples, field) => samples.at(-1)?.[field] ?? 0;

// plot draws one field of the samples, from zero up. It widens to two minutes as they come in.
export function plot(all, field) {
  const samples = all.filter((s) => s[field] !== undefined); // the first has no rate
  const end = latest(samples, "time");
  const span = Math.max(end - samples[0]?.time, 10 * INTERVAL);
  const top = 1.15 * Math.max(1, ...samples.map((s) => s[field]));
  const x = (s) => (100 - (100 * (end - s.time)) / span).toFixed(1);
  const points = samples.map((s) => `${x(s)},${(30 - (30 * s[field]) / top).toFixed(1)}`).join(" ");
  return h(`svg.plot.${field}`, { viewBox: "0 0 100 30", preserveAspectRatio: "none", "aria-hidden": "true" },
    h("path", { d: "M0,30H100" }),
    samples.length > 1 && [h("polygon", { points: `${x(samples[0])},30 ${points} 100,30` }), h("polyline", { points })]);
}
