// The small things that every view is made of.

import { h } from "./dom.js";
import { change, view } from "./view.js";
import { duration, number } from "./words.js";

// A tone is good, busy, warn, bad or idle. A badge says the same in words.
export const badge = ([tone, text]) => h(`span.badge.${tone}`, text);

export const button = (text, onclick, label) => h("button", { type: "button", key: text, onclick, "aria-label": label }, text);

// notice tells of one problem: in a few words, then as the gateway put it, then what follows.
export const notice = (key, tone, title, detail, ...rest) =>
  h(`div.notice.${tone}`, { key }, h("strong", title), [detail].flat().map((text) => text && h("p.detail", text)), rest);

// Times are counted by the gateway's clock, which the reader's need not agree with.
export const age = (time) => (Date.parse(view.status?.time ?? time) - Date.parse(time)) / 1000;

const moment = (time, text) => h("time", { datetime: time, title: new Date(time).toString() }, text);
export const ago = (time) => moment(time, age(time) < 1.5 ? "just now" : `${duration(age(time))} ago`);
export const since = (time) => time && ["Since ", date(time), ". "];
export const date = (time) => time && h("time", { datetime: time, title: time }, new Date(time).toLocaleString());
export const nextTry = (time) => time && ["Next try ", moment(time, age(time) > -1 ? "now" : `in ${duration(-age(time))}`), ". "];

// facts lists [name, value] pairs, but for those with no value.
export const facts = (pairs) => h("dl.facts", pairs.map(([name, value]) => value && h("div", { key: name }, h("dt", name), h("dd", value))));

// disclosure is a part that opens, and is only built while it is open. It starts as atFirst says.
export function disclosure(key, summary, content, atFirst = false) {
  if (!view.open.has(key)) view.open.set(key, atFirst);
  const open = view.open.get(key);
  const onclick = (event) => {
    event.preventDefault();
    change(() => view.open.set(key, !open));
  };
  return h("details", { key, open }, h("summary", { onclick }, summary), open && content());
}

// shortened returns the first items and those that must be kept, and a button for the rest.
export function shortened(key, items, limit, keep = () => false) {
  const few = items.filter((item, i) => keep(item) || i < limit);
  if (few.length === items.length) return [items];
  const all = view.open.get(`all/${key}`);
  const onclick = () => change(() => view.open.set(`all/${key}`, !all));
  return [all ? items : few, h("button.more", { type: "button", onclick }, all ? "Show fewer" : `Show all ${number(items.length)}`)];
}

// worstFirst sorts by weight, the highest first, and otherwise keeps the order.
export const worstFirst = (items, weight) => items.toSorted((a, b) => weight(b) - weight(a));

const MAX_SHOWN = 100_000; // characters of a fragment

export function source({ body, bodyBase64 }) {
  const text = body ?? bodyBase64 ?? "";
  return [
    h("pre", { tabindex: 0 }, text.slice(0, MAX_SHOWN)),
    text.length > MAX_SHOWN && h("p.muted", `The first ${number(MAX_SHOWN)} characters of ${number(text.length)}.`),
  ];
}

// resources lists parked or failing resources, each with a way to give it up.
export function resources(key, items, total, giveUp) {
  return disclosure(key, total === 1 ? "Which, and why" : "Which ones, and why", () => {
    const [shown, more] = shortened(key, items, 20);
    return [
      h("ul.resources", shown.map((r) => h("li", { key: r.resource },
        h("div",
          h("code.uri", r.resource),
          h("p.detail", r.reason),
          h("p.muted", r.since && ["First failed ", ago(r.since), ". "], nextTry(r.nextRetry))),
        button("Give up", () => giveUp(r.resource), `Give up on ${r.resource}`)))),
      more,
      total > items.length && h("p.muted", `Only the first ${number(items.length)} are listed.`),
    ];
  }, total <= 3);
}
