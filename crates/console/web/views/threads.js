// A JVM's threads, with deadlocks first.

import { call, repeat } from "#api.js";
import { fill, h } from "#dom.js";
import { count } from "#format.js";
import { alarm, card, tiles } from "#widgets/parts.js";

const STATES = ["BLOCKED", "RUNNABLE", "WAITING", "TIMED_WAITING"];

/** @param {string | null} state */
function spell(state) {
  return (state ?? "").toLowerCase().replace("_", " ");
}

/**
 * @param {number} pid
 * @param {AbortSignal} signal
 */
export function threadsView(pid, signal) {
  const [failure, report] = alarm();
  const content = h("div", "stack");
  /** @type {Set<string>} */
  const opened = new Set();

  /** @param {JavaThread} thread */
  function row({ name, state, frames, waiting_for, monitors }) {
    const lines = [
      ...(waiting_for ? [`waits for ${waiting_for}`] : []),
      ...monitors.map((lock) => `holds ${lock}`),
      ...frames.map((frame) => `at ${frame}`),
    ];
    const summary = h(
      "summary",
      { "data-key": name },
      h("span", `state ${state}`, spell(state)),
      h("b", {}, name),
      h("code", "muted", frames[0]),
    );
    const details = h(
      "details",
      { open: opened.has(name) },
      summary,
      h("pre", {}, lines.join("\n") || "No Java frames."),
    );
    details.addEventListener("toggle", () => (details.open ? opened.add(name) : opened.delete(name)));
    return details;
  }

  async function refresh() {
    const { threads: all, deadlocks } = await call("threads", { pid });
    const threads = all
      .filter(({ state }) => state)
      .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    const cycles = deadlocks.map((names) => {
      const story = h("p", {}, [...names, names[0]].map((name) => `“${name}”`).join(" waits for "));
      return h(
        "section",
        "card finding danger",
        h("h2", {}, "Deadlock"),
        story,
        ...threads.filter(({ name }) => names.includes(name)).map(row),
      );
    });
    // Replacing the text would drop what the user is copying.
    if (getSelection()?.isCollapsed === false) return;
    const others = threads.filter(({ name }) => !deadlocks.flat().includes(name));
    const states = tiles(
      STATES.map((wanted) => [spell(wanted), count(threads.filter(({ state }) => state === wanted).length)]),
    );
    fill(content, states, ...cycles, card(cycles.length ? "Other threads" : "Threads", ...others.map(row)));
  }
  repeat(signal, 2000, refresh, report);
  return h("div", "stack", failure, content);
}
