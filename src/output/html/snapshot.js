// Every thread at one instant, with who waited for whom.
/* global data, view, sampleAt, shownThreads, framesOf, byId, make, drawMarks, STATE_NAMES */
/* exported showSnapshot, showRandomSnapshot */

const MOST_OPEN_GROUPS = 6;
const MOST_NAMED = 4;

function namesOf(threads) {
  const names = threads.slice(0, MOST_NAMED).map(({ tid, name }) => `${tid} ${name}`);
  return (
    names.join(", ") +
    (threads.length > MOST_NAMED ? ` and ${threads.length - MOST_NAMED} more` : "")
  );
}

/** Threads that do the same thing are one group, but one that is waited for stands alone. */
function groupThreads(snapshot) {
  const present = shownThreads()
    .map((thread) => ({ thread, sample: sampleAt(thread, snapshot) }))
    .filter(({ sample }) => sample);
  const waiters = new Map();
  for (const { thread, sample } of present)
    for (const tid of sample.holders ?? []) {
      if (!waiters.has(tid)) waiters.set(tid, []);
      waiters.get(tid).push(thread);
    }
  const groups = new Map();
  for (const { thread, sample } of present) {
    const key = waiters.has(thread.tid) ? thread : `${sample.node} ${sample.activity}`;
    if (!groups.has(key))
      groups.set(key, { sample, threads: [], waiters: waiters.get(thread.tid) });
    groups.get(key).threads.push(thread);
  }
  const rank = (group) =>
    group.waiters ? -1 : Object.keys(STATE_NAMES).indexOf(group.sample.state);
  return [...groups.values()].sort(
    (a, b) => rank(a) - rank(b) || b.threads.length - a.threads.length,
  );
}

function frameRow({ fn, place, source = "", mark }, hasSource) {
  const { name, short, module, runtime } = data.functions[fn];
  return make(
    "tr",
    {},
    make(
      "td",
      { className: runtime ? "faint" : "", title: name },
      short,
      make("span", { className: "faint" }, mark ? ` (${mark})` : ""),
    ),
    make(
      "td",
      { className: "faint", title: place ?? "" },
      place?.replace(/.*\//, "") ?? module ?? "",
    ),
    hasSource ? make("td", { title: source }, source) : "",
  );
}

function groupCard({ sample, threads, waiters }, index) {
  const frames = framesOf(sample.node);
  const hasSource = frames.some(({ source }) => source);
  const card = make(
    "details",
    { open: index < MOST_OPEN_GROUPS, style: `border-color: var(--${sample.state})` },
    make(
      "summary",
      {},
      make("b", {}, namesOf(threads)),
      `: ${sample.activity}`,
      waiters ? make("div", { className: "awaited" }, `Waited for by ${namesOf(waiters)}`) : "",
    ),
    make(
      "div",
      { className: "stack" },
      make("table", { className: "code" }, ...frames.map((frame) => frameRow(frame, hasSource))),
    ),
  );
  if (sample.cut)
    card.append(make("p", { className: "awaited" }, `The stack ends early: ${sample.cut}.`));
  return card;
}

function showSnapshot(snapshot) {
  view.snapshot = snapshot;
  const mark = data.marks[snapshot];
  byId("snapshot-title").textContent = `Snapshot ${snapshot + 1}`;
  byId("moment").textContent =
    `at ${(data.times[snapshot] / 1e6).toFixed(3)} s${mark ? `, ${mark}` : ""}`;
  byId("previous").disabled = snapshot === 0;
  byId("next").disabled = snapshot === data.weights.length - 1;
  byId("snapshot").replaceChildren(...groupThreads(snapshot).map(groupCard));
  drawMarks();
}

function showRandomSnapshot() {
  const count = view.end - view.first;
  const own = view.snapshot - view.first;
  const step = 1 + Math.floor(Math.random() * (count - 1));
  showSnapshot(view.first + ((((own + step) % count) + count) % count));
}
