// Drawing the page from the view, and the controls that stand for its members.
/* global data, view, update, followAddress, weighStacks, byId, make, withCode, drawFindings */
/* global layOutLanes, paintAxis, drawMarks, drawPointed, drawWindow, listenToTimeline */
/* global drawSnapshot, drawCoroutines, listenToSnapshot, drawFlame, listenToFlame, refolded */
/* global sumFunctions, drawSummary, drawDetail, listenToSummary, largestMatch, drawOpenCards, counted */
/* exported draw */

const CHECK_BOXES = ["idle", "kernel", "native", "managed", "inverted", "matching", "fullNames"];
const FOLDING = ["kernel", "native", "managed"];
const THREADS = ["threads", "idle"];
const WINDOW = ["first", "end", ...THREADS];
const SUMS = [...WINDOW, ...FOLDING, "state"];
const ZOOM = ["zoom", "leaves", "search", "matching"];
const PICTURES = ["from", "to", ...THREADS, ...FOLDING, "colour", "theme"];

// There may be snapshots with no sample that passes the filters.
const IS_EMPTY = data.weights.length === 0 || data.samples.length === 0;

let drawn = null; // the view that the page shows

function hasChanged(...names) {
  return !drawn || names.flat().some((name) => `${view[name]}` !== `${drawn[name]}`);
}

function isDark() {
  return view.theme ? view.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
}

function drawControls() {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  for (const name of CHECK_BOXES) byId(name).checked = view[name];
  for (const name of ["colour", "state", "search"])
    if (byId(name).value !== view[name]) byId(name).value = view[name];
}

function drawThreads() {
  drawWindow();
  if (hasChanged(PICTURES, WINDOW)) layOutLanes(hasChanged(PICTURES));
  if (hasChanged(PICTURES)) paintAxis();
  drawMarks();
  drawPointed();
  if (hasChanged("snapshot", "fullNames", "whole", WINDOW, FOLDING)) drawSnapshot();
}

function drawSums() {
  if (hasChanged(SUMS, ZOOM, "inverted")) {
    const sums = weighStacks();
    drawFlame(sums);
    if (hasChanged(SUMS)) sumFunctions(sums);
  }
  if (hasChanged(SUMS, "chosen", "fullNames", "whole", "search", "order")) drawSummary();
  if (hasChanged(SUMS, "chosen", "fullNames", "whole")) drawDetail();
}

/** The focus goes to what has replaced `element`, or if nothing has, it stays in `section`. */
function restoreFocus(element, section) {
  if (element.getClientRects().length > 0 && !element.disabled) return;
  const { key } = element.dataset;
  const same = key && document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const stop =
    section?.querySelector('[tabindex="0"], h2[tabindex]') ?? section?.querySelector("select");
  (same || stop)?.focus({ preventScroll: true });
}

/** Draws each part whose members of the view have changed. */
function draw() {
  const focused = document.activeElement;
  const section = focused.closest("section");
  drawControls();
  drawFindings();
  if (!IS_EMPTY && data.hasThreads) drawThreads();
  if (!IS_EMPTY) drawSums();
  if (hasChanged(FOLDING, "fullNames", "whole", "search")) drawCoroutines();
  drawOpenCards();
  drawn = view;
  restoreFocus(focused, section);
}

function drawAnew() {
  drawn = null;
  draw();
}

function flameStop() {
  return byId("flame").querySelector('[tabindex="0"]');
}

function onShortcut(event) {
  const action = {
    "/": () => byId("search").focus(),
    t: () => byId("timeline").focus(),
    s: () => byId("snapshot-title").focus(),
    f: () => flameStop()?.focus(),
    l: () => byId("summary").querySelector('tbody [tabindex="0"]')?.focus(),
    d: () => byId("detail-title").focus(),
    i: () => update({ inverted: !view.inverted }),
  }[event.key];
  const isTyping = event.target.matches("input[type=search], select");
  if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

function listenToControls() {
  for (const name of CHECK_BOXES)
    byId(name).onchange = ({ target }) => {
      const change = { [name]: target.checked };
      if (name === "managed") change.native = view.native || !target.checked;
      if (name === "native") change.managed = view.managed || !target.checked;
      update(FOLDING.includes(name) ? refolded(change) : change);
    };
  for (const name of ["colour", "state"])
    byId(name).onchange = ({ target }) => update({ [name]: target.value });
  byId("search").oninput = ({ target: { value } }) => {
    const match = largestMatch(value);
    update({ search: value, chosen: match >= 0 ? match : view.chosen }, "search");
  };
  byId("theme").onclick = () => update({ theme: isDark() ? "light" : "dark" });
  if (!IS_EMPTY) addEventListener("keydown", onShortcut);
  addEventListener("resize", drawAnew);
  matchMedia("(prefers-color-scheme: dark)").onchange = drawAnew;
}

function hideWhatIsAbsent() {
  const has = (kind) => data.functions.some((entry) => entry.kind === kind);
  const absent = {
    "timeline-section snapshot-section state-label": !data.hasThreads || IS_EMPTY,
    "flame-section function-sections controls": IS_EMPTY,
    "coroutines-section": data.coroutines.length === 0,
    "idle-label": !data.threads.some((thread) => thread.idle),
    "kernel-label": !data.samples.some((sample) => "kernelNode" in sample),
    "native-label managed-label": !has("managed") || !has("native"),
  };
  for (const [ids, isAbsent] of Object.entries(absent))
    for (const id of ids.split(" ")) byId(id).hidden = isAbsent;
}

function start() {
  const idleCount = data.threads.filter((thread) => thread.idle).length;
  document.title = data.program ? `${data.program} · stackshot` : "stackshot";
  byId("title").textContent = document.title;
  byId("headline").textContent = data.headline;
  byId("vitals").textContent = data.vitals ?? "";
  byId("notes").append(...data.notes.map((note) => make("li", {}, "Note: ", withCode(note))));
  byId("idle-count").textContent = counted(idleCount, "idle thread");
  hideWhatIsAbsent();
  listenToControls();
  listenToTimeline();
  listenToSnapshot();
  listenToFlame();
  listenToSummary();
  followAddress();
}

start();
