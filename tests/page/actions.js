// What a reader does to the page.
/* global view, addressOf */
const { pathToFileURL } = require("node:url");

const text = (page, selector) => page.locator(selector).first().innerText();
const box = (page, name) => page.locator("#flame").getByRole("button", { name, exact: true });
const open = (page, file, address = "") => page.goto(pathToFileURL(file).href + address);

/** Drags along the first lane, between two fractions of its length. */
async function drag(page, from, to) {
  await page.locator("#axis").evaluate((axis) => axis.scrollIntoView({ block: "center" }));
  const { x, width } = await page.locator("#timeline").boundingBox();
  const { y } = await page.locator("#lanes").boundingBox();
  await page.mouse.move(x + width * from, y + 5);
  await page.mouse.down();
  await page.mouse.move(x + width * to, y + 5, { steps: 3 });
  await page.mouse.up();
}

/** The address is written a little after a quick run of changes. */
const awaitAddress = (page) =>
  page.waitForFunction(() => (location.hash || "#") === addressOf(view), null, { polling: 10 });

/** The page learns of a toggle by an event that comes after the click. */
async function toggle(card) {
  await card.evaluate(
    (details) =>
      new Promise((resolve) => {
        const wasOpen = details.open;
        details.addEventListener("toggle", () => details.open !== wasOpen && resolve());
        details.firstChild.click();
      }),
  );
}

module.exports = { text, box, open, drag, toggle, awaitAddress };
