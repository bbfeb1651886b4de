// node measure.js FILE: prints the milliseconds that the page takes to open, and to answer a drag.
const { execFileSync } = require("node:child_process");
const { chromium } = require("playwright-core");
const { drag, open } = require("./actions.js");

const DRAGS = 9;

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

// From the release of the button until the page has been laid out anew.
function timeReleases() {
  window.answers = [];
  let start;
  addEventListener("pointerup", () => (start = performance.now()), true);
  addEventListener("pointerup", () => {
    document.body.getBoundingClientRect();
    window.answers.push(performance.now() - start);
  });
}

async function main([file]) {
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
  await open(page, file);
  const opened = await page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => done(performance.now()))),
  );
  await page.evaluate(timeReleases);
  for (let i = 0; i < DRAGS; i++) await drag(page, 0.02 + i / 100, 0.97 - i / 100);
  const answers = await page.evaluate(() => window.answers);
  console.log(Math.round(opened), Math.round(median(answers)));
  await browser.close();
}

main(process.argv.slice(2));
