// Every thread at one instant, and the goroutines at the end.
/* global data, view, update, sampleAt, shownThreads, framesOf, threadName, drawWaits */
/* global matchesSearch, ownFunction */
/* global byId, make, limited, counted, timeText, STATE_NAMES */
/* exported drawSnapshot, drawCoroutines, drawOpenCards, listenToSnapshot */

const MAX_OPEN_GROUPS = 6;
const MAX_GROUPS = 40;
const MAX_NAMED = 4;

function namesOf(threads, list) {
  const [named, more] = limited(list, threads, MAX_NAMED);
  return [named.map(threadName).join(", "), more && " (", more, more && ")"];
}

function presentThreads(threads) {
  return threads
    .map((thread) => ({ thread, sample: sampleAt(thread, view.snapshot) }))
    .filter(({ sample }) => sample);
}

function waitersByHolder(present) {
  const waiters = new Map();
  for (const { thread, sample } of present)
    for (const { id } of sample.holders ?? []) {
      if (!waiters.has(id)) waiters.set(id, []);
      waiters.get(id).push(thread);
    }
  return waiters;
}

/** Threads that do the same thing are one group, but one that is waited for stands alone. */
function groupThreads(present) {
  const waiters = waitersByHolder(present);
  const groups = new Map();
  for (const { thread, sample } of present) {
    const stack = (view.kernel ? sample.kernelNode : undefined) ?? sample.userNode;
    const key = waiters.has(thread.tid) ? thread : `${stack} ${sample.activity}`;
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

function frameRow({ fn, place, path, source = "", mark }, hasSource) {
  const { name, short, module, runtime, kind } = data.functions[fn];
  const where = (view.fullNames ? (path ?? place) : place?.replace(/.*\//, "")) ?? module ?? "";
  return make(
    "tr",
    {},
    make(
      "td",
      { className: `${kind} ${runtime ? "faint" : ""}`, title: name },
      view.fullNames ? name : short,
      make("span", { className: "faint" }, mark ? ` (${mark})` : ""),
    ),
    make("td", { className: "faint", title: path ?? place ?? "" }, where),
    hasSource ? make("td", {}, source) : "",
  );
}

function isOpen({ id, isOpenAtFirst }) {
  return view.opened.includes(id) || (isOpenAtFirst && !view.closed.includes(id));
}

// The event also comes when the page itself opens a card.
function onToggle({ target: card }) {
  if (!card.isConnected || card.open === isOpen(card)) return;
  const others = (ids) => ids.filter((id) => id !== card.id);
  const changes = { opened: others(view.opened), closed: others(view.closed) };
  if (card.open !== card.isOpenAtFirst) changes[card.open ? "opened" : "closed"].push(card.id);
  update(changes);
}

/** The cards are not made anew, so that each stack stays scrolled as it is. */
function drawOpenCards() {
  for (const card of document.querySelectorAll(".cards details")) card.open = isOpen(card);
}

/** What tells cards apart when they are closed, and shows that a stack goes on out of sight. */
function stackOutline(sample, depth) {
  const own = data.functions[ownFunction(sample)];
  if (!own) return "";
  const words = `${view.fullNames ? own.name : own.short}, ${counted(depth, "frame")}`;
  return make("span", { className: "faint" }, ` · ${words}`);
}

function stackCard(sample, id, index, heading, remark) {
  const frames = framesOf(sample).filter(({ fn }) => data.functions[fn].kind !== "program");
  const hasSource = frames.some(({ source }) => source);
  const rows = frames.reverse().map((frame) => frameRow(frame, hasSource));
  return make(
    "details",
    {
      id,
      isOpenAtFirst: index < MAX_OPEN_GROUPS,
      ontoggle: onToggle,
      style: `border-color: var(--${sample.state})`,
    },
    make("summary", { key: id }, heading, stackOutline(sample, frames.length), remark),
    make("div", { className: "stack" }, make("table", { className: "code" }, rows)),
    sample.cut ? make("p", { className: "awaited" }, `The stack ends early: ${sample.cut}.`) : "",
  );
}

function groupCard({ sample, threads, waiters }, index, cycle) {
  const { tid } = threads[0];
  return stackCard(
    sample,
    `t${threads[0].index}`,
    index,
    [
      cycle.has(threads[0]) ? make("b", { className: "awaited" }, "In a cycle: ") : "",
      make("b", {}, namesOf(threads, `group${tid}`)),
      `: ${sample.activity}`,
    ],
    waiters
      ? make("div", { className: "awaited" }, "Waited for by ", namesOf(waiters, `waiters${tid}`))
      : "",
  );
}

function coroutineCard({ name, activity, age, creator, sample, number }, index) {
  return stackCard(
    data.samples[sample],
    `g${number}`,
    index,
    [make("b", {}, name), `: ${activity}${age ? `, ${age}` : ""}`],
    creator ? make("div", { className: "faint" }, `Created by ${creator}`) : "",
  );
}

function drawCoroutines() {
  const isMatch = ({ sample }) =>
    framesOf(data.samples[sample]).some(({ fn }) => matchesSearch(fn));
  const all = data.coroutines.map((group, number) => ({
    ...group,
    number,
    matches: isMatch(group),
  }));
  all.sort((a, b) => b.matches - a.matches);
  const [groups, more] = limited("goroutines", all, MAX_GROUPS);
  const left = data.coroutineGroupsLeft;
  const matchCount = all.filter(({ matches }) => matches).length;
  const found =
    matchCount > 0 ? `first the ${matchCount} that the search finds` : "the search finds none";
  byId("coroutine-count").textContent =
    `${counted(all.length + left, "group")} at the end of the run` +
    (view.search.trim() ? `; ${found}` : "");
  const rest = left > 0 ? make("p", {}, `${left} more groups are only in the JSON.`) : "";
  byId("coroutines").replaceChildren(...groups.map(coroutineCard), more, rest);
}

function markOf(snapshot) {
  const runs = data.marks.filter(([first, count]) => snapshot >= first && snapshot < first + count);
  return runs.map(([, , text]) => `, ${text}`).join("");
}

function drawSnapshot() {
  const { snapshot, first, end } = view;
  byId("snapshot-title").textContent = `Snapshot ${snapshot + 1}`;
  byId("moment").textContent = `at ${timeText(snapshot)}${markOf(snapshot)}`;
  byId("previous").disabled = snapshot === first;
  byId("next").disabled = snapshot === end - 1;
  const present = presentThreads(shownThreads());
  const cycle = drawWaits(present);
  const [groups, more] = limited("groups", groupThreads(present), MAX_GROUPS);
  byId("snapshot").replaceChildren(
    ...groups.map((group, index) => groupCard(group, index, cycle)),
    present.length > 0 ? more : "None of the threads that are shown is in this snapshot.",
  );
}

function anotherSnapshot() {
  const count = view.end - view.first;
  const step = 1 + Math.floor(Math.random() * (count - 1));
  return view.first + ((view.snapshot - view.first + step) % count);
}

function listenToSnapshot() {
  byId("previous").onclick = () => update({ snapshot: view.snapshot - 1 }, "move");
  byId("next").onclick = () => update({ snapshot: view.snapshot + 1 }, "move");
  byId("random").onclick = () => update({ snapshot: anotherSnapshot() });
}
