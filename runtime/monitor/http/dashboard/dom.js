// Whatever comes from the job is set as text, never as markup.

const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => ![undefined, null, false, ""].includes(child)));
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS(byId("edges").namespaceURI, tag), attributes, children);

// The reader and the layout set these.
const keptAttributes = ["open", "style"];

function update(node, wanted) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && !keptAttributes.includes(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value && !keptAttributes.includes(name)) node.setAttribute(name, value);
  }
  updateChildren(node, [...wanted.childNodes]);
}

function updateChildren(parent, wanted) {
  wanted.forEach((child, index) => {
    const present = parent.childNodes[index];
    if (!present) parent.append(child);
    else if (present.nodeName !== child.nodeName) present.replaceWith(child);
    else update(present, child);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

// Changes only what differs, so that focus, selection and scrolling survive a refresh.
const show = (id, ...children) => updateChildren(byId(id), [...html("div", {}, children).childNodes]);

// A name that may wrap between its parts.
const breakable = (name) => name.split(/(?<=[/_.])|(?=#)/).flatMap((part) => [part, html("wbr", {})]).slice(0, -1);

// Each column is its title, or its title and its class. The frame takes the focus, to be scrolled by keys.
function table(label, columns, rows) {
  const kinds = columns.map((column) => [column].flat());
  const cell = (tag, index, content) => html(tag, { class: kinds[index]?.[1] ?? "" }, content);
  return html("div", { class: "scroll", role: "region", "aria-label": label, tabindex: 0 }, html("table", {},
    html("thead", {}, html("tr", {}, kinds.map(([title], index) => cell("th", index, title)))),
    html("tbody", {}, rows.map((cells) => html("tr", {}, cells.map((content, index) => cell("td", index, content)))))));
}

const facts = (pairs) => html("dl", {}, pairs.filter(Boolean).map(([name, value]) =>
  html("div", {}, html("dt", {}, name), html("dd", {}, value))));
