// The frame of the page, and the routes: `#/`, `#/jvm/PID` and `#/file/NUMBER`.

import { askSaved, call, saved } from "#api.js";
import { fill, h } from "#dom.js";
import { dumpView } from "#views/dump.js";
import { homeView } from "#views/home.js";
import { jvmView } from "#views/jvm.js";
import { logView } from "#views/log.js";
import { later } from "#widgets/parts.js";

const main = h("main");
let visit = new AbortController();

/** @param {AbortSignal} signal */
async function view(signal) {
  if (saved) return saved.log ? logView(saved.name, saved.log) : dumpView(saved.name, askSaved);
  const [, kind, number] = location.hash.split("/");
  if (kind === "jvm") return jvmView(Number(number), signal);
  if (kind !== "file") return homeView(signal);
  const file = { document: Number(number) };
  const { name, log } = await call("document", file);
  return log ? logView(name, log) : dumpView(name, (query) => call("ask", { ...file, ...query }));
}

function route() {
  visit.abort();
  visit = new AbortController();
  fill(main, later(view(visit.signal)));
}

function toggleTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

const logo = h("span", { class: "logo", "aria-hidden": true }, h("i"), h("i"), h("i"));
document.body.append(
  h(
    "header",
    {},
    h("a", { class: "brand", href: saved ? undefined : "#/" }, logo, "Tenure"),
    !saved && h("a", { href: "#/" }, "All JVMs"),
    h("button", { class: "quiet push", click: toggleTheme }, "Light / dark"),
  ),
  main,
);
addEventListener("hashchange", route);
route();
