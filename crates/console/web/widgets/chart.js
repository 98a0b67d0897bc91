// A chart over time. The pointer, or the arrow keys, read off its values.

import { fill, h, keyOf, svg } from "#dom.js";

/**
 * @typedef {[x: number, y: number, note?: string]} Point
 * @typedef {object} Series
 * @property {string} name
 * @property {string} colour A custom property.
 * @property {"area" | "line" | "dashes" | "stems" | "dots"} style Areas are stacked, and share their x values.
 * @property {Point[]} points
 *
 * @typedef {object} Axis
 * @property {(value: number) => string} format
 * @property {(range: number) => number} unit What a round step is a multiple of.
 */

const MARGIN = { left: 62, right: 22, top: 10, bottom: 24 };

/** @type {Axis["unit"]} */
export const byteUnit = (range) => 1024 ** Math.floor(Math.log2(Math.max(1, range)) / 10);
/** @type {Axis["unit"]} */
export const timeUnit = (range) => (range > 14400 ? 3600 : range > 240 ? 60 : 1);

/**
 * @param {number} range
 * @param {number} most How many steps there may be.
 * @param {Axis} axis
 */
function roundStep(range, most, axis) {
  const unit = axis.unit(range);
  const power = 10 ** Math.floor(Math.log10(range / unit / most));
  return unit * power * ([1, 2, 5].find((factor) => factor * power * unit * most >= range) ?? 10);
}

export class Chart {
  /** @type {Series[]} */
  #series = [];
  #span = [0, 1];
  /** @type {number | null} The x that is being read. */
  #cursor = null;

  /**
   * @param {string} label
   * @param {number} height
   * @param {Axis} x
   * @param {Axis} y
   */
  constructor(label, height, x, y) {
    this.axes = { x, y };
    this.height = height;
    this.legend = h("div", "legend");
    this.plot = h("div", {
      class: "plot",
      tabindex: 0,
      role: "img",
      "aria-label": label,
      style: { height: `${height}px` },
      pointermove: (event) => event instanceof MouseEvent && this.#point(event.clientX),
      pointerleave: () => this.#read(null),
      blur: () => this.#read(null),
      keydown: (event) => this.#step(keyOf(event)),
    });
    this.element = h("div", "chart", this.legend, this.plot);
    new ResizeObserver(() => this.#draw()).observe(this.plot);
  }

  /**
   * @param {Series[]} series
   * @param {number} from
   * @param {number} to
   */
  show(series, from, to) {
    this.#series = series.filter(({ points }) => points.length > 0);
    this.#span = [from, to > from ? to : from + 1];
    this.#draw();
    return this.element;
  }

  /** @param {number} clientX */
  #point(clientX) {
    const { left, width } = this.plot.getBoundingClientRect();
    const [from, to] = this.#span;
    this.#read(from + ((clientX - left - MARGIN.left) / (width - MARGIN.left - MARGIN.right)) * (to - from));
  }

  /** @param {string} key */
  #step(key) {
    const xs = this.#xs();
    const at = this.#cursor ?? -Infinity;
    if (key === "ArrowRight") this.#read(xs.find((x) => x > at) ?? at);
    if (key === "ArrowLeft")
      this.#read(xs.findLast((x) => x < at) ?? xs.at(this.#cursor === null ? -1 : 0) ?? null);
  }

  #xs() {
    return this.#series.flatMap(({ points }) => points.map(([x]) => x)).sort((a, b) => a - b);
  }

  /** @param {number | null} x */
  #read(x) {
    const xs = this.#xs();
    this.#cursor =
      x === null || !xs.length
        ? null
        : xs.reduce((best, next) => (Math.abs(next - x) < Math.abs(best - x) ? next : best));
    this.#draw();
  }

  #draw() {
    const width = this.plot.clientWidth;
    if (!width) return;
    const [from, to] = this.#span;
    /** @type {number[]} */
    const stacked = [];
    const layers = this.#series.map(({ style, points }) =>
      points.map(([x, y], at) => {
        const base = style === "area" ? (stacked[at] ?? 0) : 0;
        if (style === "area") stacked[at] = base + y;
        return { x, base, top: base + y };
      }),
    );
    const highest = layers.flat().reduce((most, { top }) => Math.max(most, top), 0) || 1;
    const yStep = roundStep(highest, this.height / 36, this.axes.y);
    const ceiling = Math.ceil(highest / yStep) * yStep;
    const bottom = this.height - MARGIN.bottom;
    const px = (/** @type {number} */ x) =>
      MARGIN.left + ((x - from) / (to - from)) * (width - MARGIN.left - MARGIN.right);
    const py = (/** @type {number} */ y) => bottom - (y / ceiling) * (bottom - MARGIN.top);

    const marks = [];
    for (let at = 0; at * yStep <= ceiling * 1.001; at++) {
      const y = py(at * yStep);
      marks.push(svg("path", { class: "grid", d: `M${MARGIN.left} ${y}H${width - MARGIN.right}` }));
      marks.push(
        svg(
          "text",
          { x: MARGIN.left - 8, y: y + 4, "text-anchor": "end" },
          at ? this.axes.y.format(at * yStep) : "0",
        ),
      );
    }
    const xStep = roundStep(to - from, Math.max(2, width / 110), this.axes.x);
    for (let x = Math.max(0, Math.ceil(from / xStep) * xStep); x <= to; x += xStep) {
      marks.push(
        svg("text", { x: px(x), y: this.height - 6, "text-anchor": "middle" }, this.axes.x.format(x)),
      );
    }
    this.#series.forEach(({ style, colour }, at) => {
      const tops = layers[at].map(({ x, top }) => `${px(x)} ${py(top)}`);
      const look = { color: `var(${colour})` };
      const path = (/** @type {string} */ kind, /** @type {string} */ d) =>
        marks.push(svg("path", { class: kind, style: look, d }));
      if (style === "area")
        path(
          "area",
          `M${tops.join("L")}L${layers[at]
            .map(({ x, base }) => `${px(x)} ${py(base)}`)
            .reverse()
            .join("L")}Z`,
        );
      if (style === "stems") path("stems", tops.map((top) => `M${top}V${bottom}`).join(""));
      if (style === "stems" || style === "dots") path("dots", tops.map((top) => `M${top}h0`).join(""));
      else path(style === "dashes" ? "line dashes" : "line", `M${tops.join("L")}`);
    });
    if (this.#cursor !== null && this.#cursor >= from)
      marks.push(svg("path", { class: "cursor", d: `M${px(this.#cursor)} ${MARGIN.top}V${bottom}` }));
    fill(this.plot, svg("svg", { width, height: this.height }, ...marks));
    this.#drawLegend();
  }

  #drawLegend() {
    const entries = this.#series.map(({ name, colour, points }) => {
      const [, y, note] = points.find(([x]) => x === this.#cursor) ?? [];
      const value = y !== undefined && h("b", {}, this.axes.y.format(y), note && ` · ${note}`);
      return h("span", {}, h("i", { style: { background: `var(${colour})` } }), name, value);
    });
    fill(
      this.legend,
      ...entries,
      this.#cursor !== null && h("span", "push", `at ${this.axes.x.format(this.#cursor)}`),
    );
  }
}

/**
 * One series of stems for each kind of pause.
 * @param {{ time: number, pause: number, kind: string, cause?: string | null }[]} pauses
 * @returns {Series[]}
 */
export function pauseSeries(pauses) {
  /** @type {Record<string, string>} */
  const colours = { young: "--eden", mixed: "--survivor", full: "--danger" };
  return [...new Set(pauses.map(({ kind }) => kind))].map((kind) => ({
    name: kind,
    colour: colours[kind] ?? "--old",
    style: "stems",
    points: pauses
      .filter((pause) => pause.kind === kind)
      .map(({ time, pause, cause }) => [time, pause, cause ?? undefined]),
  }));
}
