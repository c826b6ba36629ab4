// What can be done for one delivery: verifying the subscriber's copy, and sending it the log again.
import { act, authorized, confirmed, linesOf } from "./api.js";
import { h } from "./dom.js";
import { ago, badge, date, disclosure, notice, shortened } from "./parts.js";
import { change, events, view } from "./view.js";
import { capital, count, number } from "./words.js";

const MAX_KEPT = 1000; // findings
const tones = { equal: "good", "not equal": "bad", "cannot tell": "warn" };
const keyOf = (d) => `${d.collection}/${d.subscriber}`;

export const tools = (d) => disclosure(`tools/${keyOf(d)}`, "Verify or replay", () => h("div.tools", verifyForm(d), running(d), replayForm(d)));

function replayForm(d) {
  const onsubmit = (event) => {
    event.preventDefault();
    const since = event.target.elements.since.value.trim();
    act(["subscribers", d.subscriber, "replay"], { collection: d.collection, since }, {
      title: `Send ${d.collection} to ${d.subscriber} again?`,
      text: `It gets the current state of ${since ? `whatever has changed since ${since}` : "every resource"}, and the deletions.`,
    });
  };
  return h("form.replay", { onsubmit },
    h("label", "Only the changes since", h("input", { name: "since", placeholder: "90m, or 2024-05-17", autocomplete: "off" })),
    h("button", { "aria-label": `Replay: ${d.subscriber}` }, "Replay"));
}

function verifyForm(d) {
  const isStore = view.status.config.subscribers[d.subscriber]?.format === "sparql";
  const onsubmit = (event) => {
    event.preventDefault();
    const { dump, repair, prune } = event.target.elements;
    verify(d, dump.files[0], repair.checked, prune.checked);
  };
  return h("form.verify", { onsubmit },
    h("label", isStore ? "An export, in place of asking the store" : "An export of what it holds", h("input", { name: "dump", type: "file", required: !isStore })),
    h("label.choice", h("input", { name: "repair", type: "checkbox" }), "Repair"),
    h("label.choice", h("input", { name: "prune", type: "checkbox" }), "Prune"),
    h("button", { "aria-label": `Verify: ${d.subscriber}` }, "Verify"));
}

async function verify(d, file, repair, prune) {
  if (view.verifying.get(keyOf(d))?.progress) return;
  const question = { title: `Prune ${d.subscriber}?`, text: `It is sent a deletion for every resource that it holds and ${d.collection} does not.` };
  if (prune && !(await confirmed(question))) return;
  const run = { progress: { phase: "starting" }, findings: [], error: "The answer broke off." };
  const query = { collection: d.collection, repair, prune };
  if (file) Object.assign(query, { dump: file.name, exported: `${Math.max(0, Date.now() - file.lastModified)}ms` });
  change(() => view.verifying.set(keyOf(d), run));
  try {
    const response = await authorized("POST", `subscribers/${encodeURIComponent(d.subscriber)}/verify`, query, { body: file, raw: true });
    if (!response) run.error = "";
    for await (const line of response ? linesOf(response) : []) {
      if (line.progress) change(() => (run.progress = line.progress));
      else if (!line.finding) run.error = line.error;
      else if (run.findings.length < MAX_KEPT) run.findings.push(line.finding);
    }
  } catch (error) {
    run.error = error.message;
  }
  change(() => (run.progress = null));
  events.dispatchEvent(new Event("acted"));
}

function running(d) {
  const { progress: p, error, findings } = view.verifying.get(keyOf(d)) ?? {};
  if (p) return notice("verifying", "busy", capital(p.phase), "", h("progress", { "aria-label": p.phase, max: p.total, value: p.total && p.done }));
  if (error) return notice("error", "bad", "The verification failed", error);
  if (!findings?.length) return null;
  const [shown, more] = shortened(`findings/${keyOf(d)}`, findings, 10);
  return h("div.findings",
    h("ul", shown.map((f) => h("li.line", badge([f.kind === "unknown" ? "warn" : "bad", capital(f.kind)]), h("code.uri", f.resource), f.reason && h("span.muted", f.reason)))),
    more,
    findings.length === MAX_KEPT && h("p.muted", `Only the first ${number(MAX_KEPT)} are listed. `, h("code", "sdgate verify"), " lists all."));
}

// verified is the last result, whoever asked for it.
export function verified({ verification: v, repairs }) {
  const figures = [[v.missing, "missing"], [v.different, "different"], [v.extra, "extra"], [v.unknown, "unknown"], [v.underWay, "changed meanwhile"]]
    .filter(([n]) => n > 0).map(([n, what]) => `${number(n)} ${what}`);
  const summary = h("p.muted", "Verified ", ago(v.finished), v.resources > 0 && `: ${[count(v.resources, "resource"), ...figures].join(", ")}`, ". ",
    v.wrongSince && v.wrongSince !== v.finished && ["It has been found wrong since ", date(v.wrongSince), ". "],
    repairs > 0 ? `${count(repairs, "repair waits", "repairs wait")}.` : v.repairs > 0 && `It asked for ${count(v.repairs, "repair")}, so verify again.`);
  if (v.verdict === "equal") return h("div.verified.line", { role: "status" }, badge(["good", "Equal"]), summary);
  const title = v.verdict === "not equal" ? "Its copy is not equal to the log" : "Whether its copy is right cannot be told";
  return h("div.verified", { role: "status" }, notice("verified", tones[v.verdict], title, v.reason, summary));
}
