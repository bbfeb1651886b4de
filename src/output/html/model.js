// The profile, and the sums over the part of it that is in the view.
/* global view */
/* exported data, before, snapshotAt, snapshotAtTime, sampleAt, shownThreads, forEachSpan, framesOf, allFramesOf, threadName, weighStacks, matchesSearch, isShown */
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

// before[i] is the weight of the snapshots before the i-th, and so its place on the time axis.
const before = new Float64Array(data.weights.length + 1);
data.weights.forEach((weight, i) => (before[i + 1] = before[i] + weight));

data.threads.forEach((thread, index) => (thread.index = index));

// Where there are several programs, each is the outermost frame of its stacks.
const programFrames = (data.programs.length > 1 ? data.programs : []).map((name) => ({
  fn: data.functions.push({ name, short: name, kind: "program" }) - 1,
}));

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

function snapshotAtTime(microseconds) {
  return lastAtMost(data.times.length, (i) => data.times[i], microseconds);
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

/** Calls visit(sample's number, from, to) for each of the thread's spans, cut to [first, end). */
function forEachSpan(thread, first, end, visit) {
  const { spans } = thread;
  for (let at = spanIndexAt(thread, first); at < spans.length && spans[at] < end; at += 3) {
    const from = Math.max(spans[at], first);
    const to = Math.min(spans[at] + spans[at + 1], end);
    if (from < to) visit(spans[at + 2], before[from], before[to]);
  }
}

/**
 * Adds the thread's time in the window to `weights`, by sample. Where the scheduler's counts have
 * set the weights, `times` has them: each is a span's triple and its weight.
 */
function addTimes(thread, weights) {
  const { times } = thread;
  const { first, end } = view;
  if (!times) forEachSpan(thread, first, end, (sample, from, to) => (weights[sample] += to - from));
  for (let at = 0; times && at < times.length; at += 4) {
    const from = times[at];
    const to = from + times[at + 1];
    const inView = before[Math.min(to, end)] - before[Math.max(from, first)];
    if (inView > 0)
      weights[times[at + 2]] += (times[at + 3] * inView) / (before[to] - before[from]);
  }
}

/** The threads that the view allows, whether or not they are in its window. */
function shownThreads() {
  if (view.threads.length > 0) return view.threads.map((index) => data.threads[index]);
  return data.threads.filter((thread) => view.idle || !thread.idle);
}

function threadName({ tid, name }) {
  return `${tid} ${name}`;
}

/** The frames of a sample, outermost first. Nodes are pairs: a frame, and its caller's node or -1. */
function allFramesOf(sample, withKernel) {
  const frames = [];
  let node = (withKernel ? sample.kernelNode : undefined) ?? sample.userNode;
  for (; node >= 0; node = data.nodes[2 * node + 1]) frames.push(data.frames[data.nodes[2 * node]]);
  if (programFrames.length > 0) frames.push(programFrames[sample.program]);
  return frames.reverse();
}

/** A stack keeps its frames if they are all of the kind that is folded away. */
function isShown(frames, { native, managed }) {
  const has = (kind) => frames.some(({ fn }) => data.functions[fn].kind === kind);
  const hidden = !native && has("managed") ? "native" : !managed && has("native") ? "managed" : "";
  return ({ fn }) => data.functions[fn].kind !== hidden;
}

/** The same without those that `options` fold away. */
function framesOf(sample, options = view) {
  const folding = 4 * options.kernel + 2 * options.native + options.managed;
  if (sample.folding !== folding) {
    const frames = allFramesOf(sample, options.kernel);
    Object.assign(sample, { folding, frames: frames.filter(isShown(frames, options)) });
  }
  return sample.frames;
}

const found = { search: "", functions: [] };

function matchesSearch(fn) {
  if (found.search !== view.search) {
    const wanted = view.search.trim().toLowerCase();
    found.search = view.search;
    found.functions = data.functions.map(
      ({ name }) => wanted && name.toLowerCase().includes(wanted),
    );
  }
  return Boolean(found.functions[fn]);
}

function isInState({ runs, queued }) {
  if (view.state === "queued") return queued;
  return view.state === "both" || runs === (view.state === "running");
}

function isInZoom(frames) {
  return (
    view.zoom.every((fn, depth) => frames[depth]?.fn === fn) &&
    view.leaves.every((fn, depth) => frames[frames.length - 1 - depth]?.fn === fn) &&
    (!view.matching || frames.some(({ fn }) => matchesSearch(fn)))
  );
}

/** The stacks in the window with their weights, those of them in the zoom, and the whole weight. */
function weighStacks() {
  const weights = new Float64Array(data.samples.length);
  for (const thread of shownThreads()) addTimes(thread, weights);
  const byNode = new Map();
  let whole = 0;
  data.samples.forEach((sample, number) => {
    const weight = weights[number];
    if (!(weight > 0) || !isInState(sample)) return;
    const node = (view.kernel ? sample.kernelNode : undefined) ?? sample.userNode;
    const key = node * data.programs.length + sample.program;
    if (!byNode.has(key))
      byNode.set(key, { sample, frames: framesOf(sample), weight: 0, running: 0, queued: 0 });
    const stack = byNode.get(key);
    stack.weight += weight;
    if (sample.runs) stack[sample.queued ? "queued" : "running"] += weight;
    whole += weight;
  });
  const stacks = [...byNode.values()];
  return { stacks, zoomed: stacks.filter(({ frames }) => isInZoom(frames)), whole };
}
