// Builds the page from nodes. Strings only ever become text nodes, so nothing that a user named can become markup.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("p.note", {id: "x"}, "text", node)`. The attributes are optional, and `onclick` and its like add listeners. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.classList.add(...classes);
  element.append(...present(children));
  return element;
}

/** Replaces an element's content if it differs, and keeps the keyboard on the link that it was on. */
export function fill(element, ...children) {
  const fresh = element.cloneNode();
  fresh.append(...present(children));
  if (fresh.isEqualNode(element)) return;
  const href = element.contains(document.activeElement) && document.activeElement.href;
  element.replaceChildren(...fresh.childNodes);
  if (href) [...element.querySelectorAll("a")].find((link) => link.href === href)?.focus({ preventScroll: true });
}

/** Each row's first cell is its heading. */
export function table(headings, rows) {
  const row = ([first, ...rest]) =>
    h(
      "tr",
      h("th", { scope: "row" }, first),
      rest.map((cell) => h("td", cell)),
    );
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        headings.map((text) => h("th", { scope: "col" }, text)),
      ),
    ),
    h("tbody", rows.map(row)),
  );
}

/** A place for a table that may be wider than the screen. */
export const scroller = (label, ...children) =>
  h("div.scroller", { tabindex: 0, role: "region", "aria-label": label }, children);

export const field = (label, control) => h("label.field", h("span", label), control);

export const options = (pairs) => pairs.map(([value, text]) => h("option", { value }, text));
