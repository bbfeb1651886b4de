// node browse.js SCENE FILE: opens a page in Chromium, and fails unless it acts as it should.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const text = (page, selector) => page.locator(selector).first().innerText();
const box = (page, name) => page.locator("#flame").getByRole("button", { name, exact: true });

async function drag(page, from, to) {
  await page.locator("#timeline").scrollIntoViewIfNeeded();
  const { x, y, width } = await page.locator("#timeline").boundingBox();
  await page.mouse.move(x + width * from, y + 5);
  await page.mouse.down();
  await page.mouse.move(x + width * to, y + 5, { steps: 3 });
  await page.mouse.up();
}

async function checkTimeline(page) {
  await drag(page, 0.9, 0.9);
  assert.match(await text(page, "#snapshot-title"), /Snapshot (8|9)\d$/);
  await page.keyboard.press("Home");
  await page.keyboard.press("ArrowRight");
  assert.equal(await text(page, "#snapshot-title"), "Snapshot 2");
  await page.keyboard.press("Shift+ArrowRight");
  assert.match(await text(page, "#window"), /snapshots 2 to 3 /);
  await page.click("#random");
  assert.equal(await text(page, "#snapshot-title"), "Snapshot 2");
  await page.click("#whole");

  const whole = await box(page, "all").getAttribute("title");
  await drag(page, 0.3, 0.5);
  assert.notEqual(await box(page, "all").getAttribute("title"), whole);
  await page.click("#zoom");
  await page.selectOption("#colour", "function");
  assert.match(await text(page, "#legend"), /flush_log/);
  await page.click("#whole");
  assert.equal(await box(page, "all").getAttribute("title"), whole);
}

async function checkFlame(page) {
  await box(page, "all").focus();
  for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  assert.equal(await text(page, "#detail h2"), "log_line");
  assert.match(
    await text(page, "#detail"),
    /pthread_mutex_lock\(&log_lock\)[^]*repeat[^]*flush_log/,
  );
  await box(page, "flush_log").click();
  assert.equal(await box(page, "pthread_mutex_lock").count(), 0);
  await page.keyboard.press("Escape");
  await page.check("#inverted");
  assert.equal(await box(page, "pthread_mutex_lock").evaluate(({ style }) => style.top), "20px");
  await page.fill("#search", "FLUSH");
  assert.match(await text(page, "#matched"), /^[12]\d\.\d% matches/);
  assert.equal(await page.locator("#summary tr").count(), 2);
  await page.fill("#search", "");
  await page.locator("#summary").getByRole("button", { name: "Self" }).click();
  assert.match(await text(page, "#summary tr:nth-child(2)"), /pthread_mutex_lock/);
  const both = await text(page, "#summary");
  await page.selectOption("#state", "running");
  assert.notEqual(await text(page, "#summary"), both);
}

const scenes = {
  async convoy(page, file) {
    await page.goto(pathToFileURL(file).href);
    assert.match(await text(page, "#findings"), /^Contention: .*log_lock/);
    for (let tries = 0; !/Waited for by/.test(await text(page, "#snapshot")); tries++) {
      assert(tries < 50);
      await page.click("#random");
    }
    await checkTimeline(page);
    await checkFlame(page);
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.click("#theme");
    assert.notEqual(await background(), light);
  },

  async markup(page, file) {
    await page.goto(pathToFileURL(file).href);
    assert.match(await text(page, "#summary"), /<\/script><img src=x onerror=alert\(1\)><!--/);
    assert.equal(await page.locator("img").count(), 0);
  },

  async speedscope(page, file) {
    await page.goto(pathToFileURL(require.resolve("speedscope/dist/release/index.html")).href);
    await page.setInputFiles("input[type=file]", file);
    await page.waitForFunction(() => document.title === "costs - speedscope");
    await page.keyboard.press("3");
    await page.getByText("log_line").first().waitFor();
  },
};

async function main([scene, file]) {
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--enable-unsafe-swiftshader"] });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => faults.push(dialog.message()));
    await page.route(/^https?:/, (route) => {
      if (scene !== "speedscope") faults.push(route.request().url());
      return route.abort();
    });
    await scenes[scene](page, file).finally(() => assert.deepEqual(faults, []));
  } finally {
    await browser.close();
  }
}

main(process.argv.slice(2));
