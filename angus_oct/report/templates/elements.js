const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

// Children that are strings stay text.
function filled(node, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}
const element = (tag, ...content) => filled(document.createElement(tag), ...content);
const shape = (tag, ...content) => filled(document.createElementNS("http://www.w3.org/2000/svg", tag), ...content);
