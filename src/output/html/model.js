// The profile, what the reader has chosen to see of it, and the sums over that.
/* exported data, view, before, snapshotAt, sampleAt, shownThreads, forEachSpan, weighNodes, framesOf */
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

const view = {
  first: 0, // the time window is the snapshots [first, end)
  end: data.weights.length,
  snapshot: 0,
  showsIdle: false,
  state: "both",
  search: "",
  chosen: -1, // a function
};

// before[i] is the weight of the snapshots before the i-th, and so its place on the time axis.
const before = new Float64Array(data.weights.length + 1);
data.weights.forEach((weight, i) => (before[i + 1] = before[i] + weight));

/** The last index below `count` whose key is at most `value`; 0 if there is none. */
function lastAtMost(count, keyAt, value) {
  let low = 0;
  for (let high = count; high - low > 1; ) {
    const middle = (low + high) >> 1;
    if (keyAt(middle) <= value) low = middle;
    else high = middle;
  }
  return low;
}

function snapshotAt(position) {
  return lastAtMost(data.weights.length, (i) => before[i], position);
}

// A thread's spans are triples: the first snapshot, how many, and the sample.
function spanIndexAt({ spans }, snapshot) {
  return 3 * lastAtMost(spans.length / 3, (i) => spans[3 * i], snapshot);
}

function sampleAt(thread, snapshot) {
  const at = spanIndexAt(thread, snapshot);
  const [first, count, sample] = thread.spans.slice(at, at + 3);
  return snapshot >= first && snapshot < first + count ? data.samples[sample] : null;
}

/** Calls visit(sample, from, to) for each of the thread's spans, cut to [first, end). */
function forEachSpan(thread, first, end, visit) {
  const { spans } = thread;
  for (let at = spanIndexAt(thread, first); at < spans.length && spans[at] < end; at += 3) {
    const from = Math.max(spans[at], first);
    const to = Math.min(spans[at] + spans[at + 1], end);
    if (from < to) visit(data.samples[spans[at + 2]], before[from], before[to]);
  }
}

function shownThreads() {
  return data.threads.filter((thread) => view.showsIdle || !thread.idle);
}

/** The frames from a node outwards. Nodes are pairs: a frame, and the caller's node or -1. */
function framesOf(node) {
  const frames = [];
  for (; node >= 0; node = data.nodes[2 * node + 1]) frames.push(data.frames[data.nodes[2 * node]]);
  return frames;
}

/** Each distinct stack in the view with its weight, and the weight of them all. */
function weighNodes() {
  const byNode = new Map();
  let whole = 0;
  for (const thread of shownThreads()) {
    forEachSpan(thread, view.first, view.end, ({ node, runs }, from, to) => {
      if (view.state !== "both" && runs !== (view.state === "running")) return;
      if (!byNode.has(node)) byNode.set(node, { frames: framesOf(node), weight: 0, running: 0 });
      byNode.get(node).weight += to - from;
      byNode.get(node).running += runs ? to - from : 0;
      whole += to - from;
    });
  }
  return { stacks: [...byNode.values()], whole };
}
