// Polls the status, and draws the page whenever the view changes.

import { request } from "./api.js";
import { draw } from "./dom.js";
import { lookUp, lookup } from "./lookup.js";
import { overview, verdict } from "./overview.js";
import { INTERVAL, record } from "./plots.js";
import { change, events, view } from "./view.js";

let timer; // null while a request is out

// refresh asks for the status now, and again after a while.
async function refresh() {
  if (timer === null) return;
  clearTimeout(timer);
  timer = null;
  const news = await request("status", { timeout: 15_000 }).then(
    (status) => ({ status, unreachable: "" }),
    (error) => ({ unreachable: error.message }));
  // A hidden tab asks seldom: only its title shows.
  timer = setTimeout(refresh, document.hidden ? 15 * INTERVAL : INTERVAL);
  if (news.status) record(news.status);
  change(() => Object.assign(view, news));
}

function render() {
  document.title = `${verdict()[1]} · sdgate`;
  draw(document.getElementById("found"), lookup());
  draw(document.getElementById("status"), overview());
}

events.addEventListener("change", render);
events.addEventListener("acted", refresh);
document.addEventListener("visibilitychange", refresh);
document.getElementById("lookup").addEventListener("submit", (event) => {
  event.preventDefault();
  lookUp(document.getElementById("uri").value.trim());
});

render();
refresh();
