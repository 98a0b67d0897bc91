// One object of a dump: who holds it, and what it holds.

import { saved } from "#api.js";
import { fill, h } from "#dom.js";
import { count, shortName, size } from "#format.js";
import { later, table } from "#widgets/parts.js";

export class Inspector {
  element = h("aside", { class: "card inspector", "aria-label": "Object", tabindex: -1, hidden: true });

  /** @param {Ask} ask */
  constructor(ask) {
    this.ask = ask;
  }

  /** @param {Described} object */
  link(object) {
    const name = shortName(object.class).replace(
      "[]",
      `[${object.length === undefined ? "" : count(object.length)}]`,
    );
    const parts = [name, object.text !== undefined && h("q", {}, object.text)];
    const title = `${object.class} ${object.id}`;
    if (saved && !saved.objects[object.id]) return h("code", { title }, ...parts);
    const click = () => {
      this.show(object.id);
      this.element.focus();
    };
    return h("button", { class: "link code", title, click }, ...parts);
  }

  /** @param {Path} path */
  path({ root, steps }) {
    const items = steps.flatMap(({ slot, skipped, object }) => [
      skipped > 0 && h("li", "muted", `${count(skipped)} more`),
      h(
        "li",
        {},
        slot && h("code", "slot", slot),
        this.link(object),
        h("span", "muted", slot ? size(object.retained) : root),
      ),
    ]);
    return h("ol", { class: "path", "aria-label": "Path from a root" }, ...items);
  }

  /**
   * @param {string} id
   * @param {string} [note]
   */
  show(id, note) {
    const close = h(
      "button",
      { class: "quiet close", "aria-label": "Close", click: () => (this.element.hidden = true) },
      "×",
    );
    this.element.hidden = false;
    fill(this.element, close, later(this.#describe(id, note)));
  }

  /**
   * @param {string} id
   * @param {string} [note]
   */
  async #describe(id, note) {
    const { object } = await this.ask({ query: "object", object: id, limit: 50 });
    const native = object.native ? ` and ${size(object.native)} outside the heap` : "";
    const paths = h("div", "stack", this.path(object.path));
    const allPaths = async () => {
      const found = (await this.ask({ query: "paths", object: id, limit: 8 })).paths;
      return h(
        "div",
        "stack",
        h("p", "muted", `Objects that refer to it: ${count(found.referrers)}`),
        ...found.paths.map((path) => this.path(path)),
      );
    };
    if (!saved)
      paths.append(h("button", { click: () => fill(paths, later(allPaths())) }, "Find other paths"));
    const rows = object.fields.map((field) => [
      h("code", {}, field.name),
      field.object ? this.link(field.object) : h("code", {}, field.value),
      field.object && size(field.object.retained),
    ]);
    return h(
      "div",
      "stack",
      h("h2", {}, object.class),
      h(
        "p",
        "muted",
        note,
        `${object.id} takes ${size(object.shallow)}${native}, and retains ${size(object.retained)}.`,
      ),
      object.text !== undefined && h("pre", {}, object.text),
      h("h3", {}, "Path from a root"),
      paths,
      rows.length > 0 && table(["Field", "Value", ">Retained"], rows),
      rows.length > 0 &&
        object.elements_left_out > 0 &&
        h("p", "muted", `and ${count(object.elements_left_out)} more elements`),
    );
  }
}
