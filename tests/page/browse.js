// node browse.js SCENE FILE: opens a page in Chromium, and fails unless it acts as it should.
/* global view, update */
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");
const { text, box, drag, open, toggle } = require("./actions.js");
const { walk } = require("./walk.js");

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

  const whole = await text(page, "#box");
  await drag(page, 0.3, 0.5);
  assert.notEqual(await text(page, "#box"), whole);
  await page.click("#zoom");
  await page.selectOption("#colour", "function");
  assert.match(await text(page, "#legend"), /flush_log/);
  await page.click("#whole");
  assert.equal(await text(page, "#box"), whole);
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
  assert.match(await text(page, "#summary tbody tr"), /pthread_mutex_lock/);
  const both = await text(page, "#summary");
  await page.selectOption("#state", "running");
  assert.notEqual(await text(page, "#summary"), both);
}

async function checkZoom(page) {
  await box(page, "flush_log").click();
  await page.check("#inverted");
  assert.equal(await box(page, "pthread_mutex_lock").count(), 0);
  assert.equal(await box(page, "usleep").evaluate(({ style }) => style.top), "20px");
  await page.reload();
  assert(await page.isChecked("#inverted"));
  await page.uncheck("#inverted");
  assert.match(await text(page, "#zoomed"), /under flush_log/);
  assert.equal(await box(page, "pthread_mutex_lock").count(), 0);
  await page.goBack();
  assert(await page.isChecked("#inverted"));
  await page.goBack();
  await page.goBack();
  assert.equal(await box(page, "pthread_mutex_lock").count(), 1);
}

async function checkSearch(page) {
  await page.keyboard.press("/");
  await page.keyboard.type("flush");
  assert.equal(await text(page, "#detail h2"), "flush_log");
  await page.check("#matching");
  assert.equal(await box(page, "pthread_mutex_lock").count(), 0);
  await page.selectOption("#state", "queued");
  assert.match(await text(page, "#detail"), /^flush_log\s+It is in no stack/);
  await page.locator("#inverted").focus();
  await page.keyboard.press("d");
  assert.equal(await focusedId(page), "detail-title");
}

async function checkEvidence(page) {
  const link = page.getByRole("link", { name: /See one of its/ }).first();
  await link.click();
  const first = await text(page, "#snapshot-title");
  await link.click();
  assert.notEqual(await text(page, "#snapshot-title"), first);
  const second = await text(page, "#snapshot-title");
  await page.locator("#timeline").click({ button: "right", position: { x: 2, y: 2 } });
  await page.locator("#labels button").first().click();
  assert.equal(await text(page, "#snapshot-title"), second);
  assert.equal(await text(page, "#lane-count"), "1 thread");
  await page
    .getByRole("link", { name: /See the function log_line/ })
    .first()
    .click();
  assert.equal(await text(page, "#detail h2"), "log_line");
}

const focusedId = (page) => page.evaluate(() => document.activeElement.id);
const openCards = (page) =>
  page.locator("details").evaluateAll((cards) => cards.map(({ open }) => open));

async function checkCard(page, card) {
  const before = await openCards(page);
  await toggle(card);
  const after = await openCards(page);
  assert.notDeepEqual(after, before);
  await page.reload();
  assert.deepEqual(await openCards(page), after);
  await page.check("#fullNames");
  assert.deepEqual(await openCards(page), after);
  await page.goBack();
  await page.goBack();
  await page.waitForFunction(() => location.hash === "");
  assert.deepEqual(await openCards(page), before);
}

async function checkCards(page) {
  const card = page.locator("#snapshot details").first();
  const depth = await card.locator("tr").count();
  assert.match(await text(card, "summary"), new RegExp(` · \\w+, ${depth} frames`));
  await checkCard(page, card);
}

// Each of these buttons is disabled or gone once it has been pressed.
async function checkFocus(page) {
  const press = (selector) => page.locator(selector).press("Enter");
  for (const key of ["t", "Home", "Shift+ArrowRight", "ArrowDown", "Enter"])
    await page.keyboard.press(key);
  await press("#previous");
  assert.equal(await focusedId(page), "snapshot-title");
  for (const button of ["#zoom", "#whole", "#all-threads"]) {
    await press(button);
    assert.equal(await focusedId(page), "timeline", button);
  }
  await box(page, "flush_log").click();
  await press("#zoomed button");
  assert.equal(await text(page, "#flame :focus"), "all");
  await page.locator("#detail button").first().press("Enter");
  assert.equal(await focusedId(page), "detail-title");
}

// Over these windows, ticks fall at all distances from the right edge.
async function checkTicks(page) {
  const overhangs = await page.evaluate(() => {
    const found = [];
    const context = document.getElementById("axis").getContext("2d");
    context.fillText = (label, x) =>
      found.push(x + context.measureText(label).width - context.canvas.width);
    for (let to = Math.min(view.to, 100); to > 1; to--) update({ to }, "ticks");
    return found;
  });
  assert.notEqual(overhangs.length, 0);
  assert.deepEqual(
    overhangs.filter((pixels) => pixels > 0),
    [],
  );
}

async function checkHeader(page) {
  const height = async () => (await page.locator("#theme").boundingBox()).height;
  const before = await height();
  await page.locator("#vitals").evaluate((line) => line.append(" more words".repeat(50)));
  assert.equal(await height(), before);
}

async function assertNothingIsClipped(page) {
  await page.setViewportSize({ width: 1024, height: 768 });
  const clipped = await page.evaluate(() =>
    [...document.querySelectorAll("html, section, p, li, h2, td, th, summary, .hint")]
      .filter((element) => element.scrollWidth > element.clientWidth + 1)
      .map((element) => element.outerHTML.slice(0, 200)),
  );
  assert.deepEqual(clipped, []);
}

const scenes = {
  async contention(page, file) {
    for (const check of [checkZoom, checkSearch, checkEvidence, assertNothingIsClipped]) {
      await page.goto("about:blank");
      await open(page, file);
      await check(page);
    }
    assert.equal(await page.locator("#waits .cycle rect").count(), 0);
  },

  async controls(page, file) {
    for (const check of [checkCards, checkFocus, checkTicks, checkHeader]) {
      await page.goto("about:blank");
      await open(page, file);
      await check(page);
    }
  },

  async empty(page, file) {
    for (const address of ["", "#snapshot=3&first=2&zoom=0&chosen=0&threads=0&opened=t0"]) {
      await page.goto("about:blank");
      await open(page, file, address);
      assert.deepEqual(await page.locator("h2:visible").allInnerTexts(), ["Findings"]);
      assert.match(await text(page, "#findings"), /^Too few samples: 0 snapshots/);
      for (const key of "tsfldi/") await page.keyboard.press(key);
      assert.equal(new URL(page.url()).hash, address);
      await page.click("#theme");
      assert.equal(await page.getAttribute("html", "data-theme"), "dark");
      await assertNothingIsClipped(page);
    }
  },

  async deadlock(page, file) {
    await open(page, file);
    await page
      .getByRole("link", { name: /^See (one of )?its/ })
      .first()
      .click();
    assert.equal(await page.locator("#waits g.cycle").count(), 3);
    assert.equal(await page.locator("#waits g:not(.cycle)").count(), 3);
    assert.equal((await text(page, "#snapshot")).match(/In a cycle/g).length, 3);
  },

  async healthy(page, file) {
    await open(page, file, "#idle=true");
    assert.notEqual(await page.locator("#waits path").count(), 0);
    assert.equal(await page.locator("#waits g.cycle").count(), 0);
  },

  async allocations(page, file) {
    await open(page, file);
    await page.locator("#summary").getByRole("button", { name: "Self" }).click();
    assert.doesNotMatch(await text(page, "#summary tbody tr"), /libc\.so/);
  },

  async processes(page, file) {
    await open(page, file);
    if (await page.isVisible("#idle")) await page.check("#idle");
    assert.match(await text(page, "#labels"), /sleep \[0\.31\]\s+[\d.]+ m?s from [\d.]+ s/);
    assert.match(await text(page, "#vital-names"), /CPUs used, up to/);
    assert.equal(await box(page, "python3").evaluate(({ style }) => style.top), "20px");
    await box(page, "crunch").click();
    await page.uncheck("#native");
    assert.match(await text(page, "#zoomed"), /under crunch/);
    assert.equal(await page.locator("#flame .native").count(), 0);
    await page.check("#native");
    assert.match(await text(page, "#zoomed"), /under crunch/);
    assert.notEqual(await page.locator("#flame .native").count(), 0);
    await page.keyboard.press("t");
    await page.keyboard.press("End");
    await page.keyboard.press("Shift+ArrowLeft");
    assert.doesNotMatch(await text(page, "#labels"), /sleep \[0\.31\]/);
    assert.match(await text(page, "#lane-count"), /not in the window/);
    await assertNothingIsClipped(page);
    for (const [first, second] of [
      ["#native", "#managed"],
      ["#managed", "#native"],
    ]) {
      await page.uncheck(first);
      await page.uncheck(second);
      assert(await page.isChecked(first));
    }
  },

  async walk(page, file) {
    await open(page, file);
    await walk(page);
  },

  async addresses(page, file) {
    const edited = [
      "first=99999&end=-4&snapshot=x",
      "zoom=9999.1&chosen=1e9&threads=77",
      "opened=t99999.%22&closed=..g-1",
      "state=%3Cb%3E&order=constructor&__proto__=1",
    ];
    for (const address of edited) {
      await page.goto("about:blank");
      await open(page, file, `#${address}`);
      assert.match(await text(page, "#snapshot-title"), /^Snapshot \d+$/);
      assert.notEqual(await page.locator("#summary tbody tr").count(), 0);
    }
  },

  async convoy(page, file) {
    await open(page, file);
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
    await open(page, file);
    assert.match(await text(page, "#summary"), /<\/script><img src=x onerror=alert\(1\)><!--/);
    assert.equal(await page.locator("img").count(), 0);
  },

  async goroutines(page, file) {
    await open(page, file);
    assert.match(await text(page, "#coroutines"), /2 goroutines: waiting for mutex main\.ledger/);
    assert.match(await text(page, "#coroutines"), /Created by main\.parkInEveryWay/);
    const cards = page.locator("#coroutines details");
    assert.match(
      await text(page, "#coroutine-count"),
      new RegExp(`^${await cards.count()} groups`),
    );
    assert.equal((await openCards(page)).at(-1), false);
    await checkCard(page, cards.last());
    await page.fill("#search", "main.awaitGroup");
    assert.match(await text(page, "#coroutine-count"), /first the 1 that the search finds/);
    assert.match(await cards.first().innerText(), /main\.awaitGroup/);
  },

  async blockedGoroutines(page, file) {
    await open(page, file, "#search=main.awaitGroup");
    const finding = page.locator("#findings li", { hasText: "main.ledger" });
    await finding.getByRole("link", { name: "See the goroutines" }).click();
    assert.equal(await focusedId(page), "coroutines-title");
    assert.match(await text(page, "#coroutines summary"), /waiting for mutex main\.ledger/);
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
    const context = await browser.newContext({ viewport: { width: 1280, height: 900 } });
    const page = await context.newPage();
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
