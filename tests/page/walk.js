// A seeded random walk over the controls. After each step, the page must look as a new one does
// that is opened at its address.
/* global view */
const assert = require("node:assert/strict");
const { drag, toggle, awaitAddress } = require("./actions.js");

const STEPS = Number(process.env.WALK_STEPS ?? 60);
const KEYS = ["ArrowLeft", "ArrowRight", "Shift+ArrowLeft", "Shift+PageDown", "ArrowDown", "Enter"];

function generator(seed) {
  return (count) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * count);
  };
}

// It leaves out what follows the pointer or the focus. The lanes must be too few to scroll.
function appearance() {
  const parts =
    "findings window lane-count legend snapshot-section coroutines matched zoomed narrow function-sections";
  const all = (selector) => [...document.querySelectorAll(selector)];
  return {
    theme: document.documentElement.dataset.theme,
    controls: all("input, select, .bar > button[id]").map(
      ({ id, checked, value, disabled }) => `${id} ${checked} ${value} ${disabled}`,
    ),
    texts: parts.split(" ").map((id) => document.getElementById(id).textContent),
    boxes: all("#flame button").map(({ textContent, style }) => `${textContent} ${style.cssText}`),
    cards: all("details").map(({ open }) => open),
    lanes: all("#labels button").map(({ title }) => title),
    marks: all("#earlier, #later, #cursor").map(({ style }) => style.cssText),
  };
}

function actionsOn(page, random) {
  const pick = (list) => list[random(list.length)];
  const clickOne = (selector) => async () => {
    const choices = page.locator(selector).filter({ visible: true });
    const count = await choices.count();
    if (count > 0) await choices.nth(random(count)).dispatchEvent("click");
  };
  const pressIn = (shortcut) => async () => {
    await page.evaluate(() => document.activeElement.blur());
    for (const key of [shortcut, pick(KEYS), pick([...KEYS, "Escape"])])
      await page.keyboard.press(key);
  };
  const toggleOne = async () => {
    const count = await page.locator("details").count();
    if (count > 0) await toggle(page.locator("details").nth(random(count)));
  };
  return [
    toggleOne,
    clickOne("input[type=checkbox]"),
    clickOne("input[type=checkbox]"),
    clickOne("button[id]:not(#random):enabled"),
    clickOne("#flame button"),
    clickOne("#flame button"),
    clickOne("main .link, main a"),
    clickOne("#labels button, #zoomed button, .more"),
    pressIn("t"),
    pressIn("f"),
    () => drag(page, random(99) / 100, random(99) / 100),
    () => page.fill("#search", pick(["", "", "l", "main", "nothing at all", "a&b=#"])),
    () => page.selectOption("#state", pick(["both", "both", "running", "waiting"])),
    () => page.selectOption("#colour", pick(["state", "function"])),
    () => page.evaluate(() => location.hash !== "").then((hasMoved) => hasMoved && page.goBack()),
    () => page.reload(),
  ];
}

async function walk(page) {
  const random = generator(Number(process.env.WALK_SEED ?? 1));
  const actions = actionsOn(page, random);
  const fresh = await page.context().newPage();
  const addresses = new Set();
  for (let step = 0; step < STEPS; step++) {
    const action = random(actions.length);
    await actions[action]();
    await awaitAddress(page);
    await fresh.goto("about:blank");
    await fresh.goto(page.url());
    const where = `step ${step}, action ${action}, at ${page.url()}`;
    assert.deepEqual(
      { where, ...(await page.evaluate(appearance)) },
      { where, ...(await fresh.evaluate(appearance)) },
    );
    assert(
      await page.evaluate(() => view.first <= view.snapshot && view.snapshot < view.end),
      where,
    );
    addresses.add(page.url());
  }
  assert(addresses.size > STEPS / 3, `the walk saw only ${addresses.size} views`);
}

module.exports = { walk };
