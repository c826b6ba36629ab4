// Views describe elements with h, and draw makes the document match. A string is always
// text. Nodes are kept from one drawing to the next, and focus and selection with them.

const SVG = "http://www.w3.org/2000/svg";
const described = new WeakMap(); // node → what it was last made to match

// h describes an element, such as h("p.note.bad", { title }, "text"). Attributes are
// optional. A key tells like siblings apart, and on… is a handler. Children may be nested
// lists, and those that are false, null, undefined or "" are left out.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const hasAttributes = children[0]?.constructor === Object && !children[0].tag;
  const { key, ...attributes } = hasAttributes ? children.shift() : {};
  attributes.class = classes.join(" ") || undefined;
  return { tag, key: key ?? classes[0], attributes, children };
}

// draw makes these the children of root. Text in which a selection starts or ends is held
// as it is, since a change would spoil the selection.
export function draw(root, children) {
  const { type, anchorNode, focusNode } = getSelection();
  const focused = document.activeElement;
  patch(root, children, type === "Range" ? [anchorNode, focusNode] : []);
  if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true }); // it was moved
}

function patch(parent, children, held) {
  const wanted = identify(children);
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const id = described.get(node)?.id;
    if (wanted.has(id)) kept.set(id, node);
    else remove(node);
  }
  let next = parent.firstChild;
  for (const [id, child] of wanted) {
    const node = kept.get(id) ?? create(child, parent);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    if (child.tag) update(node, child, held);
    else if (node.data !== child.text && !held.includes(node)) node.data = child.text;
    described.set(node, { id, attributes: child.attributes });
  }
}

function identify(children) {
  const byID = new Map();
  const counts = new Map();
  for (const given of [children].flat(Infinity)) {
    if (!given && given !== 0) continue;
    const child = given.tag ? given : { text: String(given) };
    const kind = `${child.tag} ${child.key}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    byID.set(`${kind} ${counts.get(kind)}`, child);
  }
  return byID;
}

function create({ tag, text }, parent) {
  if (!tag) return document.createTextNode(text);
  return document.createElementNS(tag === "svg" ? SVG : parent.namespaceURI, tag);
}

function update(element, { attributes, children }, held) {
  const before = described.get(element)?.attributes ?? {};
  for (const name of Object.keys({ ...before, ...attributes })) {
    const value = attributes[name];
    if (value === before[name]) continue;
    if (name.startsWith("on")) element[name] = value;
    else if (value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
  patch(element, children, held);
}

// remove leaves the focus close to where it was, as when a problem goes with its button.
function remove(node) {
  if (node.contains(document.activeElement)) node.parentElement.closest("[tabindex]")?.focus({ preventScroll: true });
  node.remove();
}
