// One running JVM: its tabs, and the buttons that act on it.

import { call, repeat } from "#api.js";
import { fill, h } from "#dom.js";
import { percent, size } from "#format.js";
import { flagsView } from "#views/flags.js";
import { memoryView, Watch } from "#views/memory.js";
import { profileView } from "#views/profile.js";
import { threadsView } from "#views/threads.js";
import { heading, later, notice, tabs } from "#widgets/parts.js";

/**
 * @param {number} pid
 * @param {AbortSignal} signal
 */
export async function jvmView(pid, signal) {
  const jvm = (await call("list")).jvms.find((jvm) => jvm.pid === pid);
  if (!jvm) throw new Error(`JVM ${pid} is not running`);
  const status = h("div", { role: "status", class: "alarm" });
  const say = (/** @type {string} */ text) => void fill(status, h("p", "status", text));

  /**
   * @param {string} label
   * @param {string} waiting
   * @param {() => Promise<string>} work Returns what to say afterwards.
   */
  function action(label, waiting, work, kind = "") {
    const button = h("button", kind, label);
    button.addEventListener("click", async () => {
      if (button.ariaDisabled) return;
      button.ariaDisabled = "true";
      say(waiting);
      await work().then(say, (error) => fill(status, notice(error)));
      button.ariaDisabled = null;
    });
    return button;
  }

  async function collect() {
    const before = (await call("sample", { pid })).sample.heap.used;
    await call("collect", { pid });
    return `Collected: ${size(before)} → ${size((await call("sample", { pid })).sample.heap.used)}.`;
  }

  async function dump() {
    const { bytes, path } = await call("dump", { pid });
    return `Wrote ${size(bytes)} to ${path}`;
  }

  async function findLeaks() {
    const search = new AbortController();
    async function showProgress() {
      const progress = await call("progress");
      if (progress && !search.signal.aborted) say(`${progress[0]}… ${percent(progress[1])}`);
    }
    repeat(search.signal, 200, showProgress, () => {});
    const route = await call("find_leaks", { pid }).finally(() => search.abort());
    if (!signal.aborted) location.hash = route;
    return "Done.";
  }

  const watch = new Watch(pid, signal);
  const panels = {
    Memory: (/** @type {AbortSignal} */ signal) => memoryView(watch, signal),
    Threads: (/** @type {AbortSignal} */ signal) => threadsView(pid, signal),
    "Flame graph": (/** @type {AbortSignal} */ signal) => profileView(pid, signal),
    Flags: () => later(flagsView(pid)),
  };
  const buttons = [
    action("Collect", "Collecting…", collect),
    action("Dump heap", "Dumping the heap…", dump),
    action("Find leaks", "Dumping the heap…", findLeaks, "primary"),
  ];
  const subtitle = `${jvm.vm} ${jvm.java_version ?? ""} · process ${pid}`;
  return h(
    "div",
    "stack",
    heading(jvm.main || `JVM ${pid}`, subtitle, ...buttons),
    status,
    tabs(panels, signal),
  );
}
