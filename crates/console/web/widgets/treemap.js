// A zoomable treemap of the dominator tree: a box's area is what it retains.

import { fill, h, keyOf } from "#dom.js";
import { count, hue, shortName, size } from "#format.js";

/**
 * @typedef {{ branch: Branch | null, retained: number, children: Box[] }} Box
 * @typedef {{ x: number, y: number, width: number, height: number }} Rectangle
 */

const TITLE_HEIGHT = 21;
const PADDING = 3;

/**
 * @param {Answer["tree"]} tree
 * @returns {Box}
 */
export function boxesOf({ retained, branches }) {
  /** @type {Box} */
  const top = { branch: null, retained, children: [] };
  /** @type {Box[]} */
  const boxes = branches.map((branch) => ({ branch, retained: branch.retained, children: [] }));
  for (const [at, { parent }] of branches.entries())
    (parent === null ? top : boxes[parent]).children.push(boxes[at]);
  return top;
}

/** @param {Box} box */
function label({ branch }) {
  if (!branch) return "Whole heap";
  const name = shortName(branch.object.class);
  return branch.count > 1
    ? `${count(branch.count)} × ${name}`
    : branch.slot
      ? `${branch.slot}: ${name}`
      : name;
}

/**
 * Lays weights out, largest first, in rows whose boxes are as nearly square as can be.
 * @param {number[]} weights
 * @param {number} total What would fill the space.
 * @param {Rectangle} space
 */
function squarify(weights, total, { x, y, width, height }) {
  const areas = weights.map((weight) => (weight * width * height) / total);
  /** @type {Rectangle[]} */
  const placed = [];
  while (placed.length < areas.length && width > 0 && height > 0) {
    const [first, side] = [placed.length, Math.min(width, height)];
    const worst = (/** @type {number} */ sum, /** @type {number} */ last) =>
      Math.max((side ** 2 * areas[first]) / sum ** 2, sum ** 2 / (side ** 2 * areas[last]));
    let [end, sum] = [first + 1, areas[first]];
    while (end < areas.length && worst(sum + areas[end], end) <= worst(sum, end - 1)) sum += areas[end++];
    const [thickness, isColumn] = [sum / side, width >= height];
    let along = 0;
    for (const length of areas.slice(first, end).map((area) => area / thickness)) {
      placed.push(
        isColumn
          ? { x, y: y + along, width: thickness, height: length }
          : { x: x + along, y, width: length, height: thickness },
      );
      along += length;
    }
    [x, y, width, height] = isColumn
      ? [x + thickness, y, width - thickness, height]
      : [x, y + thickness, width, height - thickness];
  }
  return placed;
}

/**
 * Click or Enter zooms in, and Escape zooms out.
 * @param {Box} top
 * @param {(box: Box) => Promise<void>} choose Told of each box zoomed to. It may give the box more children.
 */
export function treemap(top, choose) {
  let trail = [top];
  const crumbs = h("nav", { class: "crumbs", "aria-label": "Zoom" });
  const canvas = h("div", { class: "treemap", tabindex: -1 });

  /** @param {Box[]} next */
  async function zoom(next) {
    trail = next;
    canvas.focus({ preventScroll: true });
    draw();
    await choose(next[next.length - 1]);
    draw();
  }

  /**
   * @param {Box[]} path To the box.
   * @param {Rectangle} at
   * @returns {HTMLElement[]}
   */
  function place(path, at) {
    const box = path[path.length - 1];
    if (at.width < 5 || at.height < 5) return [];
    const hasRoom = at.width > 46 && at.height > TITLE_HEIGHT;
    const [name, depth] = [label(box), path.length - trail.length];
    const style = {
      left: `${at.x}px`,
      top: `${at.y}px`,
      width: `${at.width}px`,
      height: `${at.height}px`,
      "--hue": `${hue(box.branch?.object.class ?? "")}`,
    };
    const title = `${name}, ${size(box.retained)}`;
    const attributes = {
      class: box.branch ? "box" : "box whole",
      style,
      title,
      "aria-label": title,
      tabindex: depth === 1 ? 0 : -1,
      click: () => zoom(path),
    };
    const element = h(
      "button",
      attributes,
      hasRoom && h("span", {}, name),
      hasRoom && at.width > 130 && h("small", {}, size(box.retained)),
    );
    if (!hasRoom || at.height < 2 * TITLE_HEIGHT) return [element];
    const inside = {
      x: at.x + PADDING,
      y: at.y + TITLE_HEIGHT,
      width: at.width - 2 * PADDING,
      height: at.height - TITLE_HEIGHT - PADDING,
    };
    const places = squarify(
      box.children.map(({ retained }) => retained),
      box.retained,
      inside,
    );
    return [element, ...places.flatMap((space, index) => place([...path, box.children[index]], space))];
  }

  function draw() {
    fill(canvas, ...place(trail, { x: 0, y: 0, width: canvas.clientWidth, height: canvas.clientHeight }));
    fill(
      crumbs,
      ...trail.map((box, at) =>
        h("button", { class: "link", click: () => zoom(trail.slice(0, at + 1)) }, label(box)),
      ),
    );
  }

  new ResizeObserver(draw).observe(canvas);
  const keydown = (/** @type {Event} */ event) =>
    keyOf(event) === "Escape" && trail.length > 1 && zoom(trail.slice(0, -1));
  return h("div", { class: "stack", keydown }, crumbs, canvas);
}
