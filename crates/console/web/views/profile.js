// A flame graph of a JVM's stacks, sampled while the tab is shown and merged by method.

import { call, repeat } from "#api.js";
import { fill, h, keyOf } from "#dom.js";
import { count, hue, percent, shortName } from "#format.js";
import { alarm, card } from "#widgets/parts.js";

/** @typedef {{ name: string, samples: number, callees: Map<string, Frame> }} Frame */

const INTERVAL_MS = 50;
const DRAW_EVERY_MS = 600;
const ROW_HEIGHT = 21;
const MAX_DEPTH = 300;
/** A thread in one of these natives is idle, though the JVM calls it runnable. */
const IDLE = /^\S*\.(wait\w*|accept0?|socketAccept|epollWait|poll0?)\(.*Native Method\)$/;

/** @param {string} name @returns {Frame} */
const newFrame = (name) => ({ name, samples: 0, callees: new Map() });

/**
 * @param {Frame} root
 * @param {string[]} frames Innermost first.
 */
function add(root, frames) {
  let frame = root;
  frame.samples++;
  for (const line of frames.toReversed().slice(0, MAX_DEPTH)) {
    const name = line.replace(/\(.*/, "").replace(/\$\$Lambda.*\./, "$$$$Lambda.");
    const callee = frame.callees.get(name) ?? newFrame(name);
    frame.callees.set(name, callee);
    frame = callee;
    frame.samples++;
  }
}

/**
 * @param {number} pid
 * @param {AbortSignal} signal
 */
export function profileView(pid, signal) {
  const [failure, report] = alarm();
  const roots = { running: newFrame("Running threads"), all: newFrame("All threads") };
  let [trail, isPaused, drawn] = [[roots.running], false, 0];
  const graph = h("div", {
    class: "flames",
    keydown: (event) => keyOf(event) === "Escape" && trail.length > 1 && zoom(trail.slice(0, -1)),
  });
  const total = h("span", "muted");

  /** @param {Frame[]} next */
  function zoom(next) {
    trail = next;
    draw();
  }

  /**
   * @param {Frame[]} path To the frame.
   * @param {number} left As a share of the width.
   * @param {number} width
   * @returns {HTMLElement[]}
   */
  function place(path, left, width) {
    if (!(width > 0.002)) return [];
    const { name, samples, callees } = path[path.length - 1];
    const isLibrary = path.length === 1 || /^(java|javax|jdk|sun)\./.test(name);
    const shade = isLibrary ? 225 + (hue(name) % 40) : 25 + (hue(name) % 65);
    const style = {
      left: `${100 * left}%`,
      width: `${100 * width}%`,
      top: `${(path.length - 1) * ROW_HEIGHT}px`,
      "--hue": `${shade}`,
    };
    const title = `${name}: ${count(samples)} samples, ${percent(samples / path[0].samples, 1)}`;
    const key = `${path.length} ${path.at(-2)?.name} ${name}`;
    const attributes = {
      class: "box",
      style,
      title,
      "aria-label": title,
      "data-key": key,
      tabindex: width > 0.03 ? 0 : -1,
      click: () => zoom(path),
    };
    /** @type {HTMLElement[]} */
    const boxes = [h("button", attributes, width > 0.02 && h("span", {}, shortName(name)))];
    graph.style.height = `${Math.max(parseInt(graph.style.height, 10), path.length * ROW_HEIGHT)}px`;
    if (path.length < trail.length) return [...boxes, ...place(trail.slice(0, path.length + 1), 0, 1)];
    for (const callee of [...callees.values()].sort((a, b) => a.name.localeCompare(b.name))) {
      const share = (width * callee.samples) / samples;
      boxes.push(...place([...path, callee], left, share));
      left += share;
    }
    return boxes;
  }

  function draw() {
    drawn = performance.now();
    graph.style.height = "0px";
    total.textContent = `${count(trail[0].samples)} stacks. Click to zoom in, Escape to zoom out.`;
    fill(graph, ...place(trail.slice(0, 1), 0, 1));
  }

  async function sample() {
    if (isPaused || document.hidden) return;
    for (const { state, frames } of (await call("threads", { pid })).threads.filter(
      ({ frames }) => frames.length,
    )) {
      add(roots.all, frames);
      if (state === "RUNNABLE" && !IDLE.test(frames[0])) add(roots.running, frames);
    }
    if (performance.now() - drawn > DRAW_EVERY_MS) draw();
  }
  repeat(signal, INTERVAL_MS, sample, report);

  const pause = h("button", {}, "Pause");
  pause.addEventListener("click", () => {
    isPaused = !isPaused;
    pause.textContent = isPaused ? "Resume" : "Pause";
  });
  const waiting = h("input", { type: "checkbox" });
  waiting.addEventListener("change", () => zoom([waiting.checked ? roots.all : roots.running]));
  const controls = h("div", "actions", pause, h("label", {}, waiting, " Include waiting threads"), total);
  return h("div", "stack", failure, card("Sampled stacks", controls, graph));
}
