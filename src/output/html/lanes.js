// Painting the timeline: its axis, the vitals, and a lane for each thread that is in the window.
// Only the lanes that are scrolled into sight are painted.
/* global data, view, update, before, snapshotAtTime, shownThreads, forEachSpan, framesOf, threadName */
/* global byId, make, counted, amountText, timeText, themeColour, STATE_NAMES */
/* exported lanes, xOf, layOutLanes, paintLanes, paintAxis, laneText, ownFunction */

const LABEL_WIDTH = 300;
const AXIS_HEIGHT = 20;
const VITAL_HEIGHT = 26;
const FUNCTION_COLOURS = 8;

const lanes = { list: [], height: 0, width: 0, keys: [], keyOf: null, pictures: new Map() };

function xOf(position) {
  const start = before[view.from];
  return ((position - start) / (before[view.to] - start)) * lanes.width;
}

function sizedContext(canvas, height) {
  canvas.width = lanes.width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

/** The innermost function that is not a runtime's; -1 if the sample has no stack. */
function ownFunction(sample) {
  const frames = framesOf(sample).filter(({ fn }) => data.functions[fn].kind !== "program");
  return (frames.findLast(({ fn }) => !data.functions[fn].runtime) ?? frames.at(-1))?.fn ?? -1;
}

function keysByState() {
  const states = Object.keys(STATE_NAMES);
  const keys = states.map((state) => ({ name: STATE_NAMES[state], colour: themeColour(state) }));
  return [keys, data.samples.map(({ state }) => states.indexOf(state))];
}

// More colours than these could not be told apart.
function keysByFunction() {
  const owns = data.samples.map(ownFunction);
  const totals = new Map();
  for (const thread of shownThreads())
    forEachSpan(thread, view.from, view.to, (sample, from, to) =>
      totals.set(owns[sample], (totals.get(owns[sample]) ?? 0) + to - from),
    );
  const largest = [...totals.keys()]
    .filter((fn) => fn >= 0)
    .sort((a, b) => totals.get(b) - totals.get(a))
    .slice(0, FUNCTION_COLOURS);
  const keys = [
    ...largest.map((fn, i) => ({ name: data.functions[fn].short, colour: themeColour(`c${i}`) })),
    { name: "other functions", colour: themeColour("faint") },
    { name: "no stack", colour: themeColour("idle") },
  ];
  const keyOf = (fn) => (largest.includes(fn) ? largest.indexOf(fn) : largest.length + (fn < 0));
  return [keys, owns.map(keyOf)];
}

/** For each key, how much of each column of pixels the thread spends on it. */
function coverColumns(thread) {
  const { width, keyOf } = lanes;
  const covers = new Float32Array(lanes.keys.length * (width + 1));
  const [start, scale] = [before[view.from], width / (before[view.to] - before[view.from])];
  forEachSpan(thread, view.from, view.to, (sample, from, to) => {
    const left = (from - start) * scale;
    const right = (to - start) * scale;
    const row = keyOf[sample] * (width + 1);
    for (let x = Math.floor(left); x < right; x++)
      covers[row + x] += Math.min(right, x + 1) - Math.max(left, x);
  });
  return covers;
}

// A column that spans many snapshots is stacked by their shares, so that nothing rare is lost.
function pictureOf(thread) {
  if (lanes.pictures.has(thread)) return lanes.pictures.get(thread);
  const picture = document.createElement("canvas");
  const height = lanes.height - 2;
  const context = sizedContext(picture, height);
  const covers = coverColumns(thread);
  const filled = new Float32Array(lanes.width);
  lanes.keys.forEach(({ colour }, key) => {
    context.fillStyle = colour;
    for (let x = 0; x < lanes.width; x++) {
      const share = covers[key * (lanes.width + 1) + x];
      filled[x] += share;
      if (share > 0) context.fillRect(x, height * (1 - filled[x]), 1, height * share);
    }
  });
  lanes.pictures.set(thread, picture);
  return picture;
}

function firstSnapshotOf({ spans }) {
  return spans[0];
}

function lifeOf(thread) {
  const end = thread.spans.at(-3) + thread.spans.at(-2);
  return before[end] - before[firstSnapshotOf(thread)];
}

/** A name, and a remark. With several processes, a main thread goes by its title, start and length. */
function laneWords(thread) {
  if (!data.hasProcesses) return [threadName(thread), ""];
  if (thread.tid !== thread.pid) return [threadName(thread), `of ${thread.pid}`];
  const start = timeText(firstSnapshotOf(thread));
  return [`${thread.pid} ${thread.title}`, `${amountText(lifeOf(thread))} from ${start}`];
}

function laneText(thread) {
  return laneWords(thread).filter(Boolean).join(", ");
}

function laneLabel(thread, lane) {
  const isAlone = view.threads.length > 0;
  const properties = {
    type: "button",
    className: "link",
    tabIndex: -1,
    title: `${laneText(thread)}\nClick to show ${isAlone ? "all threads" : "only this thread"}.`,
    style: `top: ${lane * lanes.height}px; line-height: ${lanes.height}px`,
    onclick: () => update({ threads: isAlone ? [] : [thread.index] }),
  };
  const [name, remark] = laneWords(thread);
  return make(
    "button",
    properties,
    make("span", {}, name),
    make("span", { className: "faint" }, remark),
  );
}

function paintLanes() {
  const frame = byId("lanes");
  const height = frame.clientHeight;
  const context = sizedContext(byId("painted"), height);
  const top = Math.floor(frame.scrollTop / lanes.height);
  const visible = lanes.list.slice(top, top + Math.ceil(height / lanes.height) + 1);
  if (lanes.pictures.size > 10 * visible.length) lanes.pictures.clear();
  visible.forEach((thread, i) => {
    const y = (top + i) * lanes.height - frame.scrollTop;
    context.drawImage(pictureOf(thread), 0, y, lanes.width, lanes.height - 2);
  });
  byId("labels").replaceChildren(...visible.map((thread, i) => laneLabel(thread, top + i)));
}

function isInWindow(thread) {
  const { spans } = thread;
  return spans.length > 0 && spans[0] < view.end && spans.at(-3) + spans.at(-2) > view.first;
}

function inOrderOfStart(threads) {
  const starts = new Map();
  for (const thread of threads)
    starts.set(thread.pid, Math.min(starts.get(thread.pid) ?? Infinity, firstSnapshotOf(thread)));
  return threads.sort(
    (a, b) => starts.get(a.pid) - starts.get(b.pid) || a.pid - b.pid || a.index - b.index,
  );
}

function drawLegend() {
  const used = new Set();
  for (const thread of shownThreads())
    forEachSpan(thread, view.from, view.to, (sample) => used.add(lanes.keyOf[sample]));
  const marks = ["stall", "collection"].filter((word) => data.markedRuns[word].length > 0);
  const entries = [
    ...lanes.keys.filter((_, key) => used.has(key)),
    ...marks.map((word) => ({ name: `${word} (on the axis)`, colour: themeColour(word) })),
  ];
  const swatch = (colour) => make("span", { className: "swatch", style: `background: ${colour}` });
  byId("legend").replaceChildren(
    ...entries.map(({ name, colour }) => make("span", {}, swatch(colour), name)),
  );
}

/** `isRepainted` is false if only the window has changed, which leaves each lane's picture. */
function layOutLanes(isRepainted) {
  const shown = shownThreads();
  lanes.list = inOrderOfStart(shown.filter(isInWindow));
  lanes.height = shown.length > 12 ? 17 : 24;
  byId("lane-list").style.height = `${Math.max(lanes.list.length, 1) * lanes.height}px`;
  const absent = shown.length - lanes.list.length;
  byId("lane-count").textContent =
    counted(lanes.list.length, "thread") + (absent > 0 ? `, and ${absent} not in the window` : "");
  if (isRepainted) {
    lanes.width = Math.max(byId("lanes").clientWidth - LABEL_WIDTH, 1);
    [lanes.keys, lanes.keyOf] = view.colour === "state" ? keysByState() : keysByFunction();
    lanes.pictures.clear();
    drawLegend();
  }
  paintLanes();
}

function paintTicks(context) {
  const [start, end] = [before[view.from], before[view.to]];
  const rough = ((end - start) * 110) / lanes.width;
  const power = 10 ** Math.floor(Math.log10(Math.max(rough, 1)));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const isTimed = data.unit === "nanoseconds" && data.weights[0] > 0;
  const origin = isTimed
    ? Math.floor((data.times[0] * 1e3) / data.weights[0]) * data.weights[0]
    : 0;
  context.fillStyle = themeColour("faint");
  for (let tick = Math.ceil((start + origin) / step) * step; tick < end + origin; tick += step) {
    const [x, label] = [xOf(tick - origin), amountText(tick)];
    const { width } = context.measureText(label);
    context.fillRect(Math.round(x), 4, 1, 10);
    if (x + 4 + width <= lanes.width) context.fillText(label, x + 4, 9);
  }
}

// Each run is a pair: its first snapshot, and how many.
function paintRuns(context, word, top) {
  const runs = data.markedRuns[word];
  context.fillStyle = themeColour(word);
  for (let at = 0; at < runs.length; at += 2) {
    const left = xOf(before[runs[at]]);
    context.fillRect(left, top, Math.max(xOf(before[runs[at] + runs[at + 1]]) - left, 1), 4);
  }
}

// Each value is of the time since the point before.
function paintVital(context, { name, unit, values }, top) {
  const xs = data.vitalTimes.map((time) =>
    xOf(before[snapshotAtTime(time) + (time > data.times[0])]),
  );
  const peak = values.reduce((most, value) => Math.max(most, value), 0);
  context.fillStyle = themeColour("faint");
  for (let i = 1; peak > 0 && i < values.length; i++) {
    const height = ((VITAL_HEIGHT - 4) * values[i]) / peak;
    context.fillRect(xs[i - 1], top + VITAL_HEIGHT - 2 - height, xs[i] - xs[i - 1], height);
  }
  const most = unit ? amountText(peak, unit) : Number(peak.toPrecision(3));
  return make("div", { style: `line-height: ${VITAL_HEIGHT}px` }, `${name}, up to ${most}`);
}

function paintAxis() {
  const context = sizedContext(byId("axis"), AXIS_HEIGHT + data.series.length * VITAL_HEIGHT);
  byId("axis").style.width = `${lanes.width}px`;
  paintTicks(context);
  paintRuns(context, "collection", AXIS_HEIGHT - 5);
  paintRuns(context, "stall", 0);
  context.globalAlpha = 0.5;
  byId("vital-names").replaceChildren(
    ...data.series.map((series, i) => paintVital(context, series, AXIS_HEIGHT + i * VITAL_HEIGHT)),
  );
}
