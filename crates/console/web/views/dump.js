// A heap dump: leak suspects, treemap, classes, threads and waste, beside an object's inspector.

import { saved } from "#api.js";
import { fill, h } from "#dom.js";
import { count, percent, shortName, size } from "#format.js";
import { Inspector } from "#views/inspector.js";
import { card, filtered, heading, later, meter, notice, table, tabs, tiles } from "#widgets/parts.js";
import { boxesOf, treemap } from "#widgets/treemap.js";

const MAP_DEPTH = 8;

/**
 * @param {Answer["report"]} report
 * @param {Inspector} inspector
 */
function suspects({ suspects, threshold }, inspector) {
  if (!suspects.length)
    return card("No leak suspects", h("p", "muted", `Nothing accumulates ${size(threshold)} in one place.`));
  const cards = suspects.map(({ title, retained, share, path, contents, advice }) => {
    const rows = contents.map((part) => [
      h("code", { title: part.class }, shortName(part.class)),
      count(part.objects),
      size(part.bytes),
    ]);
    return h(
      "section",
      "card suspect",
      h(
        "div",
        "weight",
        h("b", {}, size(retained)),
        h("span", "muted", `${percent(share)} of live memory`),
        meter(share, "--danger"),
      ),
      h(
        "div",
        "stack",
        h("h2", {}, title),
        h("div", "pair", inspector.path(path), table(["Made of", ">Objects", ">Size"], rows)),
        h("p", "advice", advice),
      ),
    );
  });
  return h("div", "stack", ...cards);
}

/** @param {Inspector} inspector */
async function map(inspector) {
  const { ask } = inspector;
  const top = boxesOf((await ask({ query: "map", objects: [], depth: MAP_DEPTH })).tree);
  return card(
    "What retains what",
    treemap(top, async (box) => {
      if (!box.branch) {
        inspector.element.hidden = true;
        return;
      }
      const { object, count: members } = box.branch;
      inspector.show(object.id, members > 1 ? `The largest of ${count(members)}. ` : undefined);
      if (saved || members > 1) return;
      box.children = boxesOf(
        (await ask({ query: "map", objects: [object.id], depth: MAP_DEPTH })).tree,
      ).children[0].children;
    }),
  );
}

/** @param {Inspector} inspector */
async function classes(inspector) {
  const all = (await inspector.ask({ query: "histogram", limit: 100000 })).histogram.classes;
  /** @param {string} name */
  async function instances(name) {
    const { found } = await inspector.ask({ query: "find", class: name, conditions: [], limit: 20 });
    return h(
      "ol",
      "path",
      ...found.objects.map((object) =>
        h("li", {}, inspector.link(object), h("span", "muted", size(object.retained))),
      ),
    );
  }
  /** @param {HistogramRow} row */
  function cells(row) {
    const list = h("div");
    const toggle = () => fill(list, !list.firstChild && later(instances(row.class)));
    const name = saved
      ? h("code", {}, row.class)
      : h("details", { toggle }, h("summary", {}, h("code", {}, row.class)), list);
    return [
      name,
      count(row.objects),
      size(row.shallow),
      size(row.retained),
      meter(row.retained / all[0].retained),
    ];
  }
  const render = (/** @type {string} */ text) =>
    table(
      ["Class", ">Objects", ">Size", ">Retained", ""],
      all
        .filter((row) => row.class.toLowerCase().includes(text))
        .slice(0, 200)
        .map(cells),
    );
  return card("Classes", filtered("Filter classes", render));
}

/** @param {Inspector} inspector */
async function threads(inspector) {
  const locals = (/** @type {Described[]} */ objects) =>
    objects.map((object) =>
      h("li", "local", inspector.link(object), h("span", "muted", size(object.retained))),
    );
  const rows = (await inspector.ask({ query: "threads", limit: 500 })).threads.map(
    ({ thread, frames, locals: loose }) => {
      const lines = frames
        .slice(0, 200)
        .flatMap((frame) => [h("li", {}, h("code", {}, frame.method)), ...locals(frame.locals)]);
      const summary = h(
        "summary",
        {},
        h("b", {}, thread.text ?? thread.class),
        h("span", "muted", `retains ${size(thread.retained)}`),
      );
      return h("details", {}, summary, h("ul", "frames", ...locals([thread, ...loose]), ...lines));
    },
  );
  return card("Threads and their locals", ...rows);
}

/** @param {Inspector} inspector */
async function waste(inspector) {
  const [{ strings }, { collections }] = await Promise.all(
    ["strings", "collections"].map((query) => inspector.ask({ query, limit: 25 })),
  );
  const duplicates = strings.duplicates.map((row) => [
    inspector.link(row.example),
    count(row.copies),
    size(row.wasted),
  ]);
  const groups = collections.groups.map((row) => [
    inspector.link(row.example),
    row.problem,
    row.holder,
    count(row.count),
    size(row.wasted),
  ]);
  return h(
    "div",
    "stack",
    card(`Duplicate strings: ${size(strings.wasted)}`, table(["Example", ">Copies", ">Wasted"], duplicates)),
    card(
      `Empty and oversized collections: ${size(collections.wasted)}`,
      table(["Example", "Problem", "Held by", ">Count", ">Wasted"], groups),
    ),
  );
}

/**
 * @param {string} name
 * @param {Ask} ask
 */
export async function dumpView(name, ask) {
  const { report, incomplete } = await ask({ query: "suspects" });
  const inspector = new Inspector(ask);
  const panels = {
    "Leak suspects": () => suspects(report, inspector),
    Treemap: () => later(map(inspector)),
    Classes: () => later(classes(inspector)),
    Threads: () => later(threads(inspector)),
    ...(saved ? {} : { Waste: () => later(waste(inspector)) }),
  };
  const figures = tiles([
    ["Heap", size(report.bytes)],
    ["Objects", count(report.objects)],
    ["Unreachable", size(report.garbage)],
    ["Direct buffers", size(report.native)],
    ["Leak suspects", count(report.suspects.length)],
  ]);
  const subtitle = `Heap dump taken ${new Date(report.time).toLocaleString()}`;
  return h(
    "div",
    "stack",
    heading(name, subtitle),
    notice(incomplete),
    figures,
    h("div", "split", tabs(panels), inspector.element),
  );
}
