// A JVM's generations as they fill and empty, its pauses, and all its memory areas.

import { call, repeat } from "#api.js";
import { fill, h } from "#dom.js";
import { count, duration, percent, size } from "#format.js";
import { byteUnit, Chart, pauseSeries, timeUnit } from "#widgets/chart.js";
import { alarm, card, freedTiles, meter, table, tiles } from "#widgets/parts.js";

const INTERVAL_MS = 100;
const WINDOW_SECONDS = { least: 10, most: 120 };

/** Keeps a JVM's recent history, whichever tab is shown. */
export class Watch {
  /** @type {Reading[]} */
  readings = [];
  /** @type {{ time: number, pause: number, kind: string, cause?: string }[]} */
  pauses = [];
  /** @type {(error: unknown) => void} */
  changed = () => {};

  /**
   * @param {number} pid
   * @param {AbortSignal} signal
   */
  constructor(pid, signal) {
    this.pid = pid;
    repeat(
      signal,
      INTERVAL_MS,
      async () => this.#add(await call("sample", { pid })),
      (error) => this.changed(error),
    );
  }

  /** @param {Reading} reading */
  #add(reading) {
    const [last, { sample }] = [this.readings.at(-1)?.sample, reading];
    sample.collectors.forEach(({ kind, count, seconds, last_pause_seconds, last_end_seconds }, at) => {
      const before = last?.collectors[at];
      if (!before || count === before.count) return;
      // The counters give the last pause exactly, and only the sum of any before it.
      const others = count - before.count - 1;
      const mean = (seconds - before.seconds - last_pause_seconds) / others;
      const time = Math.min(sample.uptime_seconds, last_end_seconds);
      if (others > 0 && mean > 0)
        this.pauses.push({
          time: (last.uptime_seconds + time) / 2,
          pause: mean,
          kind,
          cause: `mean of ${others}`,
        });
      if (last_pause_seconds > 0)
        this.pauses.push({ time, pause: last_pause_seconds, kind, cause: sample.last_cause });
    });
    const oldest = sample.uptime_seconds - WINDOW_SECONDS.most;
    this.readings = [...this.readings.filter(({ sample }) => sample.uptime_seconds >= oldest), reading];
    this.pauses = this.pauses.filter(({ time }) => time >= oldest);
  }
}

/**
 * A space as a vessel with a level.
 * @param {string} name
 * @param {string} colour
 * @param {Child} [beside]
 */
function tank(name, colour, beside) {
  const [level, figure, capacity] = [h("i"), h("b"), h("span", "muted")];
  const element = h(
    "div",
    { class: "tank", style: { "--colour": `var(${colour})` } },
    h("div", "label", h("h3", {}, name), figure, capacity),
    h("div", "vessels", h("div", "vessel", level), beside),
  );
  /** @param {Space} space */
  function show({ used, committed }) {
    level.style.height = `${Math.min(100, (100 * used) / (committed || 1))}%`;
    figure.textContent = size(used);
    capacity.textContent = `of ${size(committed)}`;
  }
  return { element, show };
}

/** @param {Reading} reading */
function ageBars({ ages, threshold, sample }) {
  const most = Math.max(...ages);
  // HotSpot's parallel collector has no such counters, and G1's stay at 0.
  if (!(most > 0))
    return [
      h(
        "p",
        "muted",
        sample.survivor.used ? "This collector does not publish ages." : "Nothing has survived yet.",
      ),
    ];
  return ages.slice(1).map((bytes, at) => {
    const attributes = {
      class: at + 1 > (threshold ?? Infinity) ? "age beyond" : "age",
      title: `Age ${at + 1}: ${size(bytes)}`,
    };
    return h(
      "div",
      attributes,
      h("div", {}, h("i", { style: { height: `${(100 * bytes) / most}%` } })),
      String(at + 1),
    );
  });
}

/** @param {Watch} watch */
function figures({ readings, pauses }) {
  const [first, now] = [readings[0].sample, readings[readings.length - 1].sample];
  const sum = (/** @type {Sample} */ { collectors }, /** @type {"count" | "seconds"} */ name) =>
    collectors.reduce((sum, each) => sum + each[name], 0);
  const elapsed = now.uptime_seconds - first.uptime_seconds;
  const longest = pauses.length ? Math.max(...pauses.map(({ pause }) => pause)) : null;
  return tiles([
    ["Heap", size(now.heap.used), `of ${size(now.heap.max ?? now.heap.committed)}`],
    [
      "Time in pauses",
      percent(elapsed ? (sum(now, "seconds") - sum(first, "seconds")) / elapsed : null, 1),
      "recently",
    ],
    ["Longest pause", duration(longest), "recently"],
    ["Collections", count(sum(now, "count")), `in ${duration(now.uptime_seconds)}`],
    ["Threads", count(now.threads_live)],
    ["Classes", count(now.classes_loaded), size(now.metaspace.used)],
    ...freedTiles(now.freed),
  ]);
}

/** @param {Actions["memory"]} map */
function areaTable({ areas, resident }) {
  const rows = areas.map((area) => [
    area.name,
    ...[area.used, area.committed, area.max, area.resident].map(size),
    meter((area.resident ?? 0) / resident),
  ]);
  return table(
    ["Area", ">Used", ">Committed", ">Limit", ">Resident", ""],
    [...rows, [h("b", {}, "Process"), "", "", "", h("b", {}, size(resident)), ""]],
  );
}

/**
 * @param {Watch} watch
 * @param {AbortSignal} signal
 */
export function memoryView(watch, signal) {
  const [failure, report] = alarm();
  const [summary, areas, ages] = [
    h("div"),
    h("div"),
    h("div", { class: "ages", role: "img", "aria-label": "Survivors by age" }),
  ];
  const tanks = {
    eden: tank("Eden", "--eden"),
    survivor: tank("Survivors by age", "--survivor", ages),
    old: tank("Old", "--old"),
  };
  const time = { format: duration, unit: timeUnit };
  const heapChart = new Chart("Heap use over time", 210, time, { format: size, unit: byteUnit });
  const pauseChart = new Chart("Pauses over time", 210, time, { format: duration, unit: () => 1 });

  watch.changed = (error) => {
    if (signal.aborted) return;
    report(error);
    const reading = watch.readings.at(-1);
    if (!reading) return;
    const from = watch.readings[0].sample.uptime_seconds;
    const to = Math.max(reading.sample.uptime_seconds, from + WINDOW_SECONDS.least);
    /** @type {import("#widgets/chart.js").Series[]} */
    const layers = [];
    for (const name of /** @type {const} */ (["old", "survivor", "eden"])) {
      tanks[name].show(reading.sample[name]);
      layers.push({
        name,
        colour: `--${name}`,
        style: "area",
        points: watch.readings.map(({ sample }) => [sample.uptime_seconds, sample[name].used]),
      });
    }
    fill(summary, figures(watch));
    fill(ages, ...ageBars(reading));
    heapChart.show(layers, from, to);
    pauseChart.show(pauseSeries(watch.pauses), from, to);
  };
  const showAreas = async () => void fill(areas, areaTable(await call("memory", { pid: watch.pid })));
  repeat(signal, 3000, showAreas, (error) => error && fill(areas, h("p", "muted", String(error))));

  return h(
    "div",
    "stack",
    failure,
    summary,
    h(
      "section",
      { class: "card generations", "aria-label": "Generations" },
      ...Object.values(tanks).map(({ element }) => element),
    ),
    h("div", "pair", card("Heap", heapChart.element), card("Pauses", pauseChart.element)),
    card("Memory areas", areas),
  );
}
