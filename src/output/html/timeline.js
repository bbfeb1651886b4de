// A lane for each thread. A click picks a snapshot, and a drag picks the time window.
/* global data, view, before, snapshotAt, sampleAt, shownThreads, forEachSpan, framesOf */
/* global byId, make, amountText, themeColour, functionColour, STATE_NAMES, showSnapshot, setWindow */
/* exported timeline, drawLanes, drawMarks, listenToTimeline */

const LABEL_WIDTH = 170;
const AXIS_HEIGHT = 20;
const MOST_LANES = 1000;
const LEAST_DRAG = 4;
const LEGEND_FUNCTIONS = 8;

const timeline = {
  first: 0, // the snapshots that fit across it
  end: data.weights.length,
  lanes: document.createElement("canvas"), // kept, so that a drag redraws only the marks
  threads: [],
  laneHeight: 0,
  width: 0,
};

function xOf(position) {
  const start = before[timeline.first];
  return (
    LABEL_WIDTH +
    ((position - start) / (before[timeline.end] - start)) * (timeline.width - LABEL_WIDTH)
  );
}

function snapshotUnder(x) {
  const start = before[timeline.first];
  const fraction = (x - LABEL_WIDTH) / (timeline.width - LABEL_WIDTH);
  const snapshot = snapshotAt(start + fraction * (before[timeline.end] - start));
  return Math.min(Math.max(snapshot, timeline.first), timeline.end - 1);
}

function sizedContext(canvas, height) {
  canvas.width = timeline.width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  canvas.style.width = `${timeline.width}px`;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

function ownFunction(sample) {
  if (sample.own === undefined) {
    const frames = framesOf(sample.node);
    sample.own = (frames.find(({ fn }) => !data.functions[fn].runtime) ?? frames[0])?.fn ?? "idle";
  }
  return sample.own;
}

/** For each key, how much of each column of pixels the thread spends on it. */
function coverColumns(thread, keyOf) {
  const covers = new Map();
  forEachSpan(thread, timeline.first, timeline.end, (sample, from, to) => {
    const key = keyOf(sample);
    if (!covers.has(key)) covers.set(key, new Map());
    const cover = covers.get(key);
    const [left, right] = [xOf(from), xOf(to)];
    for (let x = Math.floor(left); x < right; x++)
      cover.set(x, (cover.get(x) ?? 0) + Math.min(right, x + 1) - Math.max(left, x));
  });
  return covers;
}

// A column that spans many snapshots is stacked by their shares, so that nothing rare is lost.
function drawLane(context, covers, top, colourOf, totals) {
  const height = timeline.laneHeight - (timeline.laneHeight > 6 ? 2 : 0);
  const filled = new Float32Array(timeline.width + 2);
  const order = (key) => (typeof key === "number" ? key : Object.keys(STATE_NAMES).indexOf(key));
  for (const [key, cover] of [...covers].sort(([a], [b]) => order(a) - order(b))) {
    context.fillStyle = colourOf(key);
    for (const [x, share] of cover) {
      filled[x] += share;
      context.fillRect(x, top + height * (1 - filled[x]), 1, height * share);
      totals.set(key, (totals.get(key) ?? 0) + share);
    }
  }
}

function drawLegend(totals, colourOf) {
  const keys = [...totals].sort((a, b) => b[1] - a[1]).slice(0, LEGEND_FUNCTIONS);
  byId("legend").replaceChildren(
    ...keys.map(([key]) =>
      make(
        "span",
        {},
        make("span", { className: "swatch", style: `background: ${colourOf(key)}` }),
        STATE_NAMES[key] ?? data.functions[key].short,
      ),
    ),
  );
}

function drawAxis() {
  const context = sizedContext(byId("axis"), AXIS_HEIGHT);
  const [start, end] = [before[timeline.first], before[timeline.end]];
  const rough = ((end - start) * 110) / (timeline.width - LABEL_WIDTH);
  const power = 10 ** Math.floor(Math.log10(Math.max(rough, 1)));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const origin =
    data.unit === "nanoseconds"
      ? Math.floor((data.times[0] * 1e3) / data.weights[0]) * data.weights[0]
      : 0;
  context.fillStyle = themeColour("faint");
  for (let tick = Math.ceil((start + origin) / step) * step; tick < end + origin; tick += step) {
    context.fillRect(Math.round(xOf(tick - origin)), 4, 1, 10);
    context.fillText(amountText(tick), xOf(tick - origin) + 4, 9);
  }
  context.fillStyle = themeColour("collection");
  for (const [snapshot, mark] of Object.entries(data.marks)) {
    const [left, right] = [xOf(before[snapshot]), xOf(before[Number(snapshot) + 1])];
    if (mark.includes("collection") && left >= LABEL_WIDTH)
      context.fillRect(left, AXIS_HEIGHT - 5, Math.max(right - left, 1), 4);
  }
}

function drawLanes() {
  timeline.threads = shownThreads().slice(0, MOST_LANES);
  timeline.laneHeight = timeline.threads.length > 60 ? 13 : timeline.threads.length > 12 ? 16 : 24;
  const height = Math.max(timeline.threads.length, 1) * timeline.laneHeight;
  byId("timeline").style.height = `${height}px`;
  timeline.width = Math.max(byId("lanes").clientWidth, 2 * LABEL_WIDTH);
  const context = sizedContext(timeline.lanes, height);
  const colours = new Map(Object.keys(STATE_NAMES).map((state) => [state, themeColour(state)]));
  const colourOf = (key) => colours.get(key) ?? functionColour(key);
  const keyOf = byId("colour").value === "state" ? (sample) => sample.state : ownFunction;
  const textColour = themeColour("text");
  const totals = new Map();
  timeline.threads.forEach((thread, lane) => {
    const top = lane * timeline.laneHeight;
    context.fillStyle = textColour;
    context.fillText(
      `${thread.tid} ${thread.name}`,
      0,
      top + timeline.laneHeight / 2,
      LABEL_WIDTH - 8,
    );
    drawLane(context, coverColumns(thread, keyOf), top, colourOf, totals);
  });
  drawLegend(totals, colourOf);
  drawAxis();
  drawMarks();
}

function drawMarks(first = view.first, end = view.end) {
  const height = timeline.lanes.height / devicePixelRatio;
  const context = sizedContext(byId("timeline"), height);
  context.drawImage(timeline.lanes, 0, 0, timeline.width, height);
  context.fillStyle = themeColour("card");
  context.globalAlpha = 0.72;
  context.fillRect(LABEL_WIDTH, 0, Math.max(xOf(before[first]) - LABEL_WIDTH, 0), height);
  context.fillRect(xOf(before[end]), 0, timeline.width, height);
  context.globalAlpha = 1;
  context.fillStyle = themeColour("text");
  const x = xOf((before[view.snapshot] + before[view.snapshot + 1]) / 2);
  if (x >= LABEL_WIDTH) context.fillRect(Math.round(x) - 1, 0, 2, height);
  byId("timeline").ariaValueMax = data.weights.length;
  byId("timeline").ariaValueNow = view.snapshot + 1;
}

function describePointed({ offsetX, offsetY }) {
  const thread = timeline.threads[Math.floor(offsetY / timeline.laneHeight)];
  const sample = thread && offsetX >= LABEL_WIDTH && sampleAt(thread, snapshotUnder(offsetX));
  const place = sample && data.functions[ownFunction(sample)];
  byId("pointed").textContent = sample
    ? `${thread.tid} ${thread.name}: ${sample.activity}${place ? `, in ${place.short}` : ""}`
    : "";
}

function windowBetween(a, b) {
  return [Math.min(a, b), Math.max(a, b) + 1];
}

function listenToPointer(canvas) {
  let startX = null;
  const dragged = (event) => startX !== null && Math.abs(event.offsetX - startX) >= LEAST_DRAG;
  const windowTo = (event) => windowBetween(snapshotUnder(startX), snapshotUnder(event.offsetX));
  canvas.onpointerdown = (event) => {
    startX = event.offsetX;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) =>
    dragged(event) ? drawMarks(...windowTo(event)) : describePointed(event);
  canvas.onpointerup = (event) => {
    if (dragged(event)) setWindow(...windowTo(event));
    else showSnapshot(snapshotUnder(event.offsetX));
    startX = null;
  };
  canvas.onpointercancel = () => (startX = null);
}

function listenToKeys(canvas) {
  let anchor = null;
  canvas.onkeydown = (event) => {
    const page = Math.ceil((timeline.end - timeline.first) / 20);
    const step = {
      ArrowLeft: -1,
      ArrowRight: 1,
      PageUp: -page,
      PageDown: page,
      Home: -Infinity,
      End: Infinity,
    }[event.key];
    if (event.key === "Escape") byId("whole").click();
    if (step === undefined) return;
    event.preventDefault();
    anchor = event.shiftKey ? (anchor ?? view.snapshot) : null;
    showSnapshot(Math.min(Math.max(view.snapshot + step, timeline.first), timeline.end - 1));
    if (anchor !== null) setWindow(...windowBetween(anchor, view.snapshot));
  };
}

function listenToTimeline() {
  listenToPointer(byId("timeline"));
  listenToKeys(byId("timeline"));
}
