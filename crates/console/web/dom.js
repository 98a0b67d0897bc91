// Makes elements. A string always becomes a text node, so nothing from a heap or a log is ever markup.

/**
 * @typedef {string | number | boolean | undefined | EventListener | Record<string, string>} Attribute
 * A function listens to the event of that name, and an object is a style.
 */

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Record<string, Attribute>} attributes
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (typeof value === "object")
      for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  return fill(element, ...children);
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Record<string, Attribute> | string} [attributes] A string is the class.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return build(
    document.createElement(tag),
    typeof attributes === "string" ? { class: attributes } : attributes,
    children,
  );
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Record<string, Attribute>} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces an element's children. The keyboard's focus stays on the new element with the same `data-key`.
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
  const successor = key && element.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
  return element;
}

/**
 * @param {Event} event
 * @returns {string} The key pressed, if it is a keyboard's event.
 */
export function keyOf(event) {
  return event instanceof KeyboardEvent ? event.key : "";
}
