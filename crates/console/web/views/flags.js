// A JVM's flags, those that differ from their defaults first.

import { call } from "#api.js";
import { h } from "#dom.js";
import { card, filtered, table } from "#widgets/parts.js";

/** @param {number} pid */
export async function flagsView(pid) {
  const rank = (/** @type {string} */ origin) => (origin === "default" ? 2 : origin === "ergonomic" ? 1 : 0);
  const flags = (await call("flags", { pid })).sort((a, b) => rank(a.origin) - rank(b.origin));
  /** @param {string} text */
  function render(text) {
    const shown = flags.filter(({ name }) => name.toLowerCase().includes(text));
    const rows = shown.map(({ name, value, origin }) => [
      h("code", {}, name),
      h("code", {}, value),
      h("span", rank(origin) ? "muted" : "", origin),
    ]);
    return table(["Flag", "Value", "Set by"], rows);
  }
  return card("Flags", filtered("Filter flags", render));
}
