// The JVMs of this machine, and the files that are open.

import { call, repeat } from "#api.js";
import { fill, h } from "#dom.js";
import { duration, percent, size } from "#format.js";
import { alarm, card, heading, meter, table } from "#widgets/parts.js";

/** @param {Summary} jvm */
function row(jvm) {
  const [used, max] = [jvm.heap_used_bytes, jvm.heap_max_bytes];
  return [
    h("a", { href: `#/jvm/${jvm.pid}`, "data-key": `jvm-${jvm.pid}` }, jvm.main || "(no main class)"),
    `${jvm.vm} ${jvm.java_version ?? ""}`,
    String(jvm.pid),
    duration(jvm.uptime_seconds),
    size(jvm.resident_bytes),
    percent(jvm.gc_share, 1),
    `${size(used)} of ${size(max)}`,
    meter((used ?? 0) / (max ?? 1)),
  ];
}

/** @param {AbortSignal} signal */
export function homeView(signal) {
  const [failure, report] = alarm();
  const lists = h("div", "stack");
  async function refresh() {
    const { jvms, documents } = await call("list");
    const files = documents.map(({ number, name, is_dump }) => [
      h("a", { href: `#/file/${number}`, "data-key": `file-${number}` }, name),
      is_dump ? "Heap dump" : "GC log",
    ]);
    const running = jvms.length
      ? table(["Program", "VM", ">PID", ">Uptime", ">Resident", ">In GC", ">Heap", ""], jvms.map(row))
      : h("p", "muted", "None is running. Start one and it will appear here.");
    fill(
      lists,
      card("Running", running),
      files.length > 0 && card("Open files", table(["Name", "Kind"], files)),
    );
  }
  repeat(signal, 2000, refresh, report);
  return h("div", "stack", heading("JVMs", "Tenure and HotSpot, on this machine"), failure, lists);
}
