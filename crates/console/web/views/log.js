// A GC log: its figures, the advice, and charts.

import { h } from "#dom.js";
import { count, duration, percent, size } from "#format.js";
import { byteUnit, Chart, pauseSeries, timeUnit } from "#widgets/chart.js";
import { card, freedTiles, heading, notice, table, tiles } from "#widgets/parts.js";

/** @param {LogReport["findings"][number]} finding */
function advice({ title, evidence, advice, options }) {
  const facts = h("ul", {}, ...evidence.map((line) => h("li", {}, line)));
  return h(
    "section",
    "card finding",
    h("h2", {}, title),
    facts,
    h("p", {}, advice),
    h("p", "actions", "Try", h("code", "options", options.join(" "))),
  );
}

/** @param {LogReport} log */
function charts({ chart: { points, live }, seconds }) {
  const time =
    seconds === null
      ? { format: (/** @type {number} */ at) => `pause ${Math.round(at)}`, unit: () => 1 }
      : { format: duration, unit: timeUnit };
  const bytes = { format: size, unit: byteUnit };
  const end = seconds ?? points.at(-1)?.time ?? 0;
  /**
   * @param {"before" | "after" | "capacity" | "metadata"} name
   * @returns {import("#widgets/chart.js").Point[]}
   */
  const column = (name) => points.flatMap((point) => (point[name] ? [[point.time, point[name]]] : []));
  const heap = new Chart("Heap use over time", 260, time, bytes).show(
    [
      { name: "capacity", colour: "--muted", style: "dashes", points: column("capacity") },
      { name: "before a pause", colour: "--eden", style: "line", points: column("before") },
      { name: "after it", colour: "--old", style: "area", points: column("after") },
      { name: "live data", colour: "--danger", style: "dots", points: live },
    ],
    0,
    end,
  );
  const pauses = new Chart("Pauses over time", 200, time, { format: duration, unit: () => 1 }).show(
    pauseSeries(points),
    0,
    end,
  );
  const metadata = column("metadata");
  const classes = new Chart("Class metadata over time", 140, time, bytes).show(
    [{ name: "used", colour: "--survivor", style: "area", points: metadata }],
    0,
    end,
  );
  return [card("Heap", heap), card("Pauses", pauses), metadata.length > 1 && card("Class metadata", classes)];
}

/**
 * @param {string} name
 * @param {LogReport} log
 */
export function logView(name, log) {
  const rate = (/** @type {number | null} */ bytes) => (bytes === null ? "–" : `${size(bytes)}/s`);
  const figures = tiles([
    ["Throughput", percent(log.throughput, 2)],
    ["99% of pauses", `≤ ${duration(log.pauses.p99)}`],
    ["Longest pause", duration(log.pauses.max)],
    ["Allocation", rate(log.allocation_rate)],
    ["Promotion", rate(log.promotion_rate), log.is_promotion_estimated ? "estimated" : undefined],
    [
      "Live data",
      `${log.live?.is_exact === false ? "≤ " : ""}${size(log.live?.last ?? null)}`,
      log.live ? `from ${size(log.live.first)}` : "",
    ],
    ...freedTiles(log.freed),
  ]);
  const kinds = [...log.kinds, log.pauses].map((row) => [
    row.kind,
    count(row.count),
    ...[row.total, row.p50, row.p90, row.p99, row.max].map(duration),
  ]);
  const causes = log.causes.map((row) => [row.cause, count(row.count), duration(row.total)]);
  const facts = [
    "GC log",
    log.collector,
    log.seconds !== null && duration(log.seconds),
    log.runs > 1 && `${log.runs} runs`,
  ];
  return h(
    "div",
    "stack",
    heading(name, facts.filter(Boolean).join(" · ")),
    notice(log.incomplete),
    figures,
    ...(log.findings.length ? log.findings.map(advice) : [h("p", "status", "No problems found.")]),
    ...charts(log),
    h(
      "div",
      "pair",
      card("Pauses by kind", table(["Kind", ">Count", ">Total", ">p50", ">p90", ">p99", ">Max"], kinds)),
      causes.length > 0 && card("Causes", table(["Cause", ">Count", ">Total"], causes)),
    ),
    log.unread_lines > 0 &&
      card(`Lines not understood: ${count(log.unread_lines)}`, h("pre", {}, log.unread_examples.join("\n"))),
  );
}
