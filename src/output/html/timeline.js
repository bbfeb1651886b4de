// Using the timeline. A click picks a snapshot, and a drag picks the time window.
/* global data, view, update, before, snapshotAt, sampleAt, byId, amountText */
/* global lanes, xOf, paintLanes, laneText, ownFunction */
/* exported drawPointed, drawMarks, drawWindow, listenToTimeline */

const MIN_DRAG = 4;

// The thread that the pointer or the arrow keys are on. Like the pointer, it is no part of the view.
let pointedThread = null;

function snapshotUnder(x) {
  const start = before[view.from];
  const snapshot = snapshotAt(start + (x / lanes.width) * (before[view.to] - start));
  return Math.min(Math.max(snapshot, view.from), view.to - 1);
}

function drawMarks({ first, end } = view) {
  byId("earlier").style.width = `${xOf(before[first])}px`;
  byId("later").style.left = `${xOf(before[end])}px`;
  const middle = (before[view.snapshot] + before[view.snapshot + 1]) / 2;
  byId("cursor").style.left = `${xOf(middle) - 1}px`;
  byId("timeline").ariaValueMax = data.weights.length;
  byId("timeline").ariaValueNow = view.snapshot + 1;
}

function drawWindow() {
  const { first, end, from, to } = view;
  const isWhole = end - first === data.weights.length;
  byId("window").textContent = isWhole
    ? "click for a snapshot, drag for a window"
    : `snapshots ${first + 1} to ${end} (${amountText(before[end] - before[first])}), which all below is of`;
  byId("whole").disabled = isWhole;
  byId("zoom").disabled = end - first === to - from;
  byId("all-threads").hidden = view.threads.length === 0;
}

function pointAt(lane, snapshot) {
  const thread = lanes.list[lane];
  const sample = thread && sampleAt(thread, snapshot);
  const place = sample && data.functions[ownFunction(sample)];
  const doing = sample ? `: ${sample.activity}${place ? `, in ${place.short}` : ""}` : "";
  pointedThread = thread;
  byId("pointed").textContent = thread ? `${laneText(thread)}${doing}` : "";
  byId("pointed-lane").hidden = !thread;
  byId("pointed-lane").style = `top: ${lane * lanes.height}px; height: ${lanes.height}px`;
}

function drawPointed() {
  pointAt(lanes.list.indexOf(pointedThread), view.snapshot);
}

function windowBetween(a, b) {
  return { first: Math.min(a, b), end: Math.max(a, b) + 1 };
}

/** A snapshot outside the window ends the window. */
function goToSnapshot(snapshot, step) {
  const isInside = snapshot >= view.first && snapshot < view.end;
  update(isInside ? { snapshot } : { snapshot, first: view.from, end: view.to }, step);
}

function listenToPointer(area) {
  let startX = null;
  const xIn = (event) => event.clientX - area.getBoundingClientRect().left;
  const isDrag = (event) => startX !== null && Math.abs(xIn(event) - startX) >= MIN_DRAG;
  const windowTo = (event) => windowBetween(snapshotUnder(startX), snapshotUnder(xIn(event)));
  area.onpointerdown = (event) => {
    if (event.button !== 0) return;
    startX = xIn(event);
    area.setPointerCapture(event.pointerId);
  };
  area.onpointermove = (event) => {
    const lane = Math.floor((event.clientY - area.getBoundingClientRect().top) / lanes.height);
    if (isDrag(event)) drawMarks(windowTo(event));
    else pointAt(lane, snapshotUnder(xIn(event)));
  };
  area.onpointerup = (event) => {
    if (isDrag(event)) update(windowTo(event));
    else if (startX !== null) goToSnapshot(snapshotUnder(xIn(event)));
    area.onpointercancel();
  };
  area.onpointercancel = () => {
    startX = null;
    drawMarks();
  };
}

/** Shift moves the edge of the window that the snapshot is on, or else starts a new window. */
function anchorOfWindow() {
  const { first, end, snapshot } = view;
  if (end - first === view.to - view.from) return snapshot;
  return snapshot === end - 1 ? first : snapshot === first ? end - 1 : snapshot;
}

function moveInTime(distance, isExtending) {
  const snapshot = Math.min(Math.max(view.snapshot + distance, view.from), view.to - 1);
  if (isExtending) update({ snapshot, ...windowBetween(anchorOfWindow(), snapshot) }, "extend");
  else goToSnapshot(snapshot, "move");
}

function moveAcrossLanes(distance) {
  pointAt(
    Math.min(Math.max(lanes.list.indexOf(pointedThread) + distance, 0), lanes.list.length - 1),
    view.snapshot,
  );
  byId("pointed-lane").scrollIntoView({ block: "nearest" });
}

function onTimelineKey(event) {
  const page = Math.ceil((view.to - view.from) / 20);
  const move = (distance) => () => moveInTime(distance, event.shiftKey);
  const pointed = pointedThread;
  const action = {
    ArrowLeft: move(-1),
    ArrowRight: move(1),
    PageUp: move(-page),
    PageDown: move(page),
    Home: move(-Infinity),
    End: move(Infinity),
    ArrowUp: () => moveAcrossLanes(-1),
    ArrowDown: () => moveAcrossLanes(1),
    Enter: () => update({ threads: view.threads.length > 0 || !pointed ? [] : [pointed.index] }),
    Escape: () => byId("whole").click(),
  }[event.key];
  if (!action || event.altKey) return;
  event.preventDefault();
  action();
}

function listenToTimeline() {
  const count = data.weights.length;
  listenToPointer(byId("timeline"));
  byId("timeline").onkeydown = onTimelineKey;
  byId("lanes").onscroll = paintLanes;
  byId("zoom").onclick = () => update({ from: view.first, to: view.end });
  byId("whole").onclick = () => update({ from: 0, to: count, first: 0, end: count });
  byId("all-threads").onclick = () => update({ threads: [] });
}
