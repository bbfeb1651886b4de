// All that the reader has chosen is in `view`, and `view` is in the address. The page is drawn from
// it alone, so a reload, Back and a link all give the same page.
/* global data, draw */
/* exported view, update, addressOf, followAddress, DEFAULT_VIEW */

const SNAPSHOT_COUNT = data.weights.length;

const DEFAULT_VIEW = Object.freeze({
  from: 0, // the timeline is of the snapshots [from, to)
  to: SNAPSHOT_COUNT,
  first: 0, // and all below it of the window [first, end), which is inside those
  end: SNAPSHOT_COUNT,
  snapshot: Math.max(data.findings[0]?.examples[0] ?? 0, 0), // inside the window
  threads: [], // if there are any, only these are shown
  idle: false,
  colour: "state",
  kernel: data.showsKernel,
  native: true,
  managed: true,
  state: "both",
  inverted: false,
  zoom: [], // only stacks that begin with these functions
  leaves: [], // only stacks that end with these, innermost first
  search: "",
  matching: false, // only stacks in which the search finds a function
  chosen: -1, // a function; the page chooses one if this is -1
  order: "Total",
  fullNames: false,
  whole: [], // the lists that are not cut short
  opened: [], // the stack cards that are open though they are far down
  closed: [], // and those that are closed though they are among the first
  theme: "",
});

const CHOICES = {
  colour: ["state", "function"],
  state: ["both", "running", "queued", "waiting"],
  order: ["Total", "Self", "Running", "Queued", "Time", "Function"],
  theme: ["", "light", "dark"],
};

const LISTS_OF_WORDS = ["whole", "opened", "closed"];

let view = DEFAULT_VIEW;

function clamp(value, low, high) {
  return Math.max(Math.min(value, high), low);
}

/** An address may have been edited, or be that of another page. */
function madeValid(wanted) {
  const valid = { ...wanted };
  const isFunction = (fn) => fn >= 0 && fn < data.functions.length;
  valid.from = clamp(wanted.from, 0, SNAPSHOT_COUNT - 1);
  valid.to = clamp(wanted.to, Math.min(valid.from + 1, SNAPSHOT_COUNT), SNAPSHOT_COUNT);
  valid.first = clamp(wanted.first, valid.from, valid.to - 1);
  valid.end = clamp(wanted.end, Math.min(valid.first + 1, valid.to), valid.to);
  valid.snapshot = clamp(wanted.snapshot, valid.first, valid.end - 1);
  valid.threads = wanted.threads.filter((index) => data.threads[index]);
  valid.zoom = wanted.zoom.every(isFunction) ? wanted.zoom : [];
  valid.leaves = wanted.leaves.every(isFunction) ? wanted.leaves : [];
  valid.chosen = isFunction(wanted.chosen) ? wanted.chosen : -1;
  valid.managed = wanted.managed || !wanted.native;
  valid.matching = wanted.matching && wanted.search.trim() !== "";
  for (const [name, choices] of Object.entries(CHOICES))
    if (!choices.includes(wanted[name])) valid[name] = DEFAULT_VIEW[name];
  return Object.freeze(valid);
}

function valueText(value) {
  return Array.isArray(value) ? value.join(".") : `${value}`;
}

function parseValue(name, text) {
  const usual = DEFAULT_VIEW[name];
  if (LISTS_OF_WORDS.includes(name)) return text.split(".");
  if (Array.isArray(usual)) return text.split(".").map(Number).filter(Number.isInteger);
  if (typeof usual === "number") return Number.isInteger(Number(text)) ? Number(text) : usual;
  return typeof usual === "boolean" ? text === "true" : text;
}

function addressOf(wanted) {
  const changed = Object.entries(madeValid(wanted))
    .map(([name, value]) => [name, valueText(value)])
    .filter(([name, text]) => text !== valueText(DEFAULT_VIEW[name]));
  return `#${new URLSearchParams(changed)}`;
}

function followAddress() {
  const wanted = { ...DEFAULT_VIEW };
  for (const [name, text] of new URLSearchParams(location.hash.slice(1)))
    if (Object.hasOwn(DEFAULT_VIEW, name) && text) wanted[name] = parseValue(name, text);
  view = madeValid(wanted);
  draw();
}

// Browsers ignore more than about 200 changes of the address in ten seconds.
const MIN_ADDRESS_GAP_MS = 120;
const address = { lastStep: "", writtenAt: -Infinity, timer: 0 };

function writeAddress(isNewEntry) {
  clearTimeout(address.timer);
  const wait = address.writtenAt + MIN_ADDRESS_GAP_MS - performance.now();
  if (!isNewEntry && wait > 0) {
    address.timer = setTimeout(writeAddress, wait, false);
    return;
  }
  address.writtenAt = performance.now();
  history[isNewEntry ? "pushState" : "replaceState"](null, "", addressOf(view));
}

/** Changes the view. Changes in a row that name the same `step`, such as typing, are one for Back. */
function update(changes, step = "") {
  const next = madeValid({ ...view, ...changes });
  const isNewEntry = step === "" || step !== address.lastStep;
  if (addressOf(next) !== addressOf(view)) {
    if (isNewEntry && addressOf(view) !== (location.hash || "#"))
      history.replaceState(null, "", addressOf(view));
    view = next;
    address.lastStep = step;
    writeAddress(isNewEntry);
  }
  draw();
}

addEventListener("popstate", () => {
  clearTimeout(address.timer);
  address.lastStep = "";
  followAddress();
});
