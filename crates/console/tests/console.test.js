// Drives the console and the reports in Chromium. TENURE is the binary; SCREENSHOTS, if set, a folder.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

const TENURE = process.env.TENURE ?? "tenure";
const MARKUP = "</script><img src=x onerror=alert(1)>";
const LIMIT = { timeout: 180_000 };
const folder = mkdtempSync(join(tmpdir(), "tenure-console-"));
/** @type {import("node:child_process").ChildProcess[]} */
const children = [];
/** @type {import("playwright-core").Browser} */
let browser;
let pid = "";
let hotspot = "";
let address = "";

/**
 * Starts a program, and waits for its first output.
 * @param {string[]} command
 */
async function start([program, ...args]) {
  const child = spawn(program, args, { cwd: folder, stdio: ["pipe", "pipe", "inherit"] });
  children.push(child);
  const [output] = await once(child.stdout, "data");
  return { pid: String(child.pid), output: String(output) };
}

/** @param {string[]} command */
function run([program, ...args]) {
  return execFileSync(program, args, { cwd: folder, encoding: "utf8", ...LIMIT });
}

/**
 * Fails if the page logs an error, asks another site for anything, or lets markup in.
 * @param {string} url
 * @param {(page: import("playwright-core").Page, shoot: (name: string) => Promise<void>) => Promise<void>} use
 */
async function visit(url, use) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  /** @type {string[]} */
  const faults = [];
  page.setDefaultTimeout(90_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on(
    "request",
    (sent) => /^(data|file):|^http:\/\/127\.0\.0\.1:/.test(sent.url()) || faults.push(sent.url()),
  );
  await page.goto(url);
  await use(page, async (name) => {
    assert.deepEqual([faults, await page.locator("img").count()], [[], 0]);
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
  }).finally(() => page.close());
  assert.deepEqual(faults, []);
}

before(async () => {
  run([
    "javac",
    "-J-XX:TieredStopAtLevel=1",
    "-Xlint:all",
    "-Werror",
    "-d",
    ".",
    fileURLToPath(new URL("Shop.java", import.meta.url)),
  ]);
  const options = ["-XX:+UseSerialGC", "-Xmx64m", "-Xmn20m"];
  ({ pid } = await start([TENURE, "java", ...options, "-Xlog:gc*:gc.log", "Shop"]));
  ({ pid: hotspot } = await start(["java", ...options, "Shop"]));
  address = (await start([TENURE, "console"])).output.split(/\s/)[1];
  browser = await chromium.launch({ executablePath: run(["which", "chromium"]).trim() });
}, LIMIT);

after(async () => {
  await browser?.close();
  await Promise.all(children.map((child) => child.kill() && once(child, "exit")));
  rmSync(folder, { recursive: true });
}, LIMIT);

test("only the token, on loopback, from the page itself", LIMIT, async () => {
  /** @param {string} url @param {Record<string, string>} headers */
  async function status(url, headers) {
    const [response] = await once(
      request(url, { method: "POST", headers }).end('{"action":"progress"}'),
      "response",
    );
    return response.resume().statusCode;
  }
  const api = address.replace("/?", "/api?");
  assert.match(api, /^http:\/\/127\.0\.0\.1:\d+\/api\?token=[0-9a-f]{32}$/);
  assert.equal(await status(api, {}), 200);
  assert.equal(await status(api, { Host: "localhost:7070", Origin: "http://localhost:7070" }), 200);
  for (const url of [api.slice(0, -1), `${api.slice(0, -1)}x`, api.split("?")[0]])
    assert.equal(await status(url, {}), 403);
  for (const Host of ["example.test", "localhost.example.test:80"])
    assert.equal(await status(api, { Host }), 403);
  for (const Origin of ["http://example.test", "http://127.0.0.1:1", "null"])
    assert.equal(await status(api, { Origin }), 403);
});

for (const vm of ["HotSpot", "Tenure"])
  test(`${vm} live, by keyboard`, LIMIT, () =>
    visit(`${address}#/jvm/${vm === "Tenure" ? pid : hotspot}`, async (page, shoot) => {
      await page.locator(".age").first().waitFor();
      await page.locator(".stems").first().waitFor({ state: "attached" });
      await page.getByRole("cell", { name: "Process" }).waitFor();
      await shoot("memory");
      await page.getByRole("tab", { name: "Memory" }).press("ArrowRight");
      assert.match(await page.locator(".danger p").innerText(), /“payments” waits for “<\/script><img/);
      await shoot("threads");
      await page.keyboard.press("ArrowRight");
      await page.getByRole("checkbox", { name: "Include waiting threads" }).press("Space");
      await page.getByRole("button", { name: /^Shop\.serve: \d+ samples/ }).press("Enter");
      await shoot("flames");
      await page.getByRole("tab", { name: "Flags" }).press("Enter");
      await page.getByRole("searchbox").fill("maxheapsize");
      await page.getByRole("row", { name: /^MaxHeapSize 67108864 command line/ }).waitFor();
    }),
  );

test("the buttons collect, dump and find leaks", LIMIT, () =>
  visit(address, async (page, shoot) => {
    await page.locator(`a[href="#/jvm/${pid}"]`).click();
    await page.getByRole("button", { name: "Collect" }).click();
    await page.getByText("Collected:").waitFor();
    assert.match(readFileSync(join(folder, "gc.log"), "utf8"), /Pause Full \(Diagnostic Command\)/);
    await page.getByRole("button", { name: "Dump heap" }).click();
    await page.getByText("Wrote ").waitFor();
    const modes = readdirSync(folder).flatMap((name) =>
      name.endsWith(".hprof") ? [statSync(join(folder, name)).mode & 0o777] : [],
    );
    assert.deepEqual(modes, [0o600]);

    await page.getByRole("button", { name: "Find leaks" }).click();
    await page
      .getByRole("heading", { name: "of 8,000 elements, held by static field Shop.ORDERS" })
      .waitFor();
    await shoot("suspects");
    await page.getByRole("button", { name: "Light / dark" }).click();
    await page.getByRole("tab", { name: "Treemap" }).click();
    await page.getByRole("button", { name: /^class Shop, / }).waitFor();
    await shoot("treemap");
    await page.getByRole("button", { name: /^static ORDERS: HashMap/ }).press("Enter");
    await page.getByRole("complementary").getByText("static ORDERS").waitFor();
    await shoot("zoomed");
    await page.keyboard.press("Escape");
    await page.getByRole("complementary").getByRole("button", { name: "String" }).getByText(MARKUP).waitFor();
    await page.getByRole("tab", { name: "Waste" }).click();
    await page.getByRole("heading", { name: "Duplicate strings" }).waitFor();
    await shoot("waste");
  }),
);

test("a dump's report stands alone and holds no strings of the heap", LIMIT, () => {
  assert.match(run([TENURE, "hat", pid, "--html", "heap.html"]), /static field Shop\.ORDERS/);
  assert.doesNotMatch(readFileSync(join(folder, "heap.html"), "utf8"), /secret note/);
  return visit(`file://${folder}/heap.html`, async (page, shoot) => {
    await page.getByRole("tab", { name: "Treemap" }).click();
    await page.getByRole("button", { name: /^static ORDERS: HashMap/ }).press("Enter");
    await page.getByRole("complementary").getByText("static ORDERS").waitFor();
    await page.getByRole("tab", { name: "Threads" }).click();
    await page.locator("summary").getByText(MARKUP).click();
    await shoot("report");
  });
});

test("a log's report has its charts", LIMIT, () => {
  const { pauses } = JSON.parse(run([TENURE, "log", "gc.log", "--json", "--html", "log.html"]));
  return visit(`file://${folder}/log.html`, async (page, shoot) => {
    await page
      .getByRole("row", { name: new RegExp(`^all ${pauses.count.toLocaleString("en-US")} `) })
      .waitFor();
    await page.getByRole("img", { name: "Pauses over time" }).press("ArrowRight");
    await page.getByText(/ms · Allocation Failure/).waitFor();
    await shoot("log");
  });
});
