const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);

/** Children that are strings become text, never markup. */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function picked(name) {
  return $(`input[name=${name}]:checked`).value;
}

