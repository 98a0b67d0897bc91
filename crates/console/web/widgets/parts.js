// The small parts that every view is made of.

import { fill, h, keyOf } from "#dom.js";
import { size } from "#format.js";

/**
 * The heading of a view, which also names the browser's tab.
 * @param {string} title
 * @param {string} subtitle
 * @param {Child[]} actions
 */
export function heading(title, subtitle, ...actions) {
  document.title = `${title} · Tenure`;
  return h(
    "div",
    "heading",
    h("div", {}, h("h1", {}, title), h("p", "muted", subtitle)),
    h("div", "actions", ...actions),
  );
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export function card(title, ...children) {
  return h("section", "card", h("h2", {}, title), ...children);
}

/** @param {[label: string, value: string, note?: string][]} figures */
export function tiles(figures) {
  const tile = figures.map(([label, value, note]) =>
    h("div", "tile", h("dt", {}, label), h("dd", {}, value, note && h("small", {}, note))),
  );
  return h("dl", "tiles", ...tile);
}

/** @param {unknown} problem Nothing is shown for `null`. */
export function notice(problem) {
  if (!problem) return null;
  const text = problem instanceof Error ? problem.message : String(problem);
  return h("p", { class: "notice", role: "alert" }, text.charAt(0).toUpperCase() + text.slice(1));
}

/**
 * A place that shows the last failure of something repeated.
 * @returns {[HTMLElement, (error: unknown) => void]}
 */
export function alarm() {
  const element = h("div", "alarm");
  return [
    element,
    (error) => notice(error)?.textContent !== element.textContent && fill(element, notice(error)),
  ];
}

/**
 * Stands in for content that is on its way.
 * @param {Promise<Child>} content
 */
export function later(content) {
  const element = h("div", "stack", h("p", { class: "muted loading", role: "status" }, "Loading…"));
  content.catch(notice).then((child) => fill(element, child));
  return element;
}

/**
 * @param {number} share
 * @param {string} [colour] A custom property.
 */
export function meter(share, colour = "--accent") {
  const style = { width: `${Math.min(100, 100 * share || 0)}%`, background: `var(${colour})` };
  return h("span", "meter", h("i", { style }));
}

/**
 * @param {string[]} headings One that starts with `>` heads numbers.
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  const align = headings.map((heading) => (heading.startsWith(">") ? "number" : "name"));
  const head = headings.map((heading, at) =>
    h("th", { class: align[at], scope: "col" }, heading.replace(">", "")),
  );
  const body = rows.map((row) => h("tr", {}, ...row.map((cell, at) => h("td", align[at], cell))));
  return h("div", "scroll", h("table", {}, h("thead", {}, h("tr", {}, ...head)), h("tbody", {}, ...body)));
}

/**
 * A search box above what `render` makes of its text, in lower case.
 * @param {string} label
 * @param {(text: string) => Child} render
 */
export function filtered(label, render) {
  const results = h("div", {}, render(""));
  const input = h("input", { type: "search", placeholder: label, "aria-label": label });
  input.addEventListener("input", () => fill(results, render(input.value.trim().toLowerCase())));
  return h("div", "stack", input, results);
}

/**
 * Arrow keys move between tabs. A panel's signal aborts when it is left.
 * @param {Record<string, (signal: AbortSignal) => Child>} panels
 * @param {AbortSignal} [outer]
 */
export function tabs(panels, outer) {
  const names = Object.keys(panels);
  const panel = h("div", { role: "tabpanel", class: "stack" });
  let visit = new AbortController();
  outer?.addEventListener("abort", () => visit.abort());

  /** @param {number} chosen */
  function show(chosen) {
    visit.abort();
    visit = new AbortController();
    for (const [at, button] of buttons.entries())
      Object.assign(button, { ariaSelected: String(at === chosen), tabIndex: at === chosen ? 0 : -1 });
    panel.ariaLabel = names[chosen];
    fill(panel, panels[names[chosen]](visit.signal));
  }

  const buttons = names.map((name, at) => {
    /** @param {Event} event */
    function keydown(event) {
      const step = { ArrowLeft: names.length - 1, ArrowRight: 1 }[keyOf(event)];
      if (!step) return;
      show((at + step) % names.length);
      buttons[(at + step) % names.length].focus();
    }
    return h("button", { role: "tab", click: () => show(at), keydown }, name);
  });
  show(0);
  return h("div", "stack", h("div", { role: "tablist" }, ...buttons), panel);
}

/**
 * How the regional collector freed old objects, if it is the one in use.
 * @param {Freed | null} freed
 * @returns {[string, string, string][]}
 */
export function freedTiles(freed) {
  return freed
    ? [["Freed by counting", size(freed.by_counting), `${size(freed.by_tracing)} by tracing`]]
    : [];
}
