// What the page knows, and what the reader has chosen to see of it.
export const view = {
  status: null, // the last that the gateway gave
  unreachable: "", // why the last request for it failed
  lookup: null,
  verifying: new Map(), // delivery → what this page has heard of its last verification
  filter: "",
  onlyProblems: false,
  open: new Map(), // key → whether the reader has opened or closed that list
};

export const events = new EventTarget();

// change applies a change to the view, and has it drawn.
export function change(apply) {
  apply();
  events.dispatchEvent(new Event("change"));
}
