// What concerns the whole store: backing it up, and removing what is no longer configured.
import { act, authorized, toast } from "./api.js";
import { h } from "./dom.js";
import { button, disclosure } from "./parts.js";

export const storeTools = () =>
  disclosure("store", "Back up or remove", () =>
    h("div.tools",
      h("p.line", button("Download a backup", backUp), "The browser holds all of it first. For a large store, use ", h("code", "sdgate backup FILE")),
      h("form.remove", { onsubmit: remove },
        h("label", "Stored data of the", h("select", { name: "kind" }, h("option", "subscriber"), h("option", "collection"))),
        h("label", { key: "name" }, "that is no longer configured", h("input", { name: "name", required: true, placeholder: "Its name", autocomplete: "off" })),
        h("button", "Remove"))));

async function backUp() {
  try {
    const response = await authorized("GET", "backup", {}, { raw: true });
    if (!response) return;
    toast("The backup is being written…", 3_600_000);
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: `sdgate-${new Date().toISOString().slice(0, 10)}.backup` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    toast("The backup is complete.", 6_000);
  } catch (error) {
    toast(`There is no backup: ${error.message}`, 20_000);
  }
}

function remove(event) {
  event.preventDefault();
  const { kind, name } = Object.fromEntries(new FormData(event.target));
  const what = kind === "collection" ? "Its log, its history and all that refers to it are" : "Its checkpoints and parked resources are";
  act([`${kind}s`, name.trim()], {}, { title: `Remove the ${kind} ${name}?`, text: `${what} deleted for good.` }, "DELETE");
}
