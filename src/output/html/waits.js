// Who waits for whom in one snapshot, as a graph. Each arrow leads from waiters to their holder.
/* global data, view, byId, make, makeSvg, limited, threadName */
/* exported drawWaits */

// Healthy threads can wait for one another too, as at both ends of a socket.
const DEADLOCKED = new Set(data.findings.flatMap(({ deadlocked = [] }) => deadlocked));

const MAX_WAIT_NODES = 24;
const NODE = { width: 210, height: 26, gapAcross: 56, gapDown: 10, margin: 40, letters: 27 };

/** A node for each holder, and one for all the other threads that wait for the same holders. */
function waitNodes(present) {
  const waiting = present.filter(({ sample }) => sample.holders);
  const nodes = new Map();
  for (const { sample } of waiting)
    for (const { id, name } of sample.holders) nodes.set(id, { name, threads: [], next: [] });
  for (const { thread, sample } of present) {
    const ids = sample.holders?.map(({ id }) => id) ?? [];
    if (!nodes.has(thread.tid) && ids.length === 0) continue;
    const key = nodes.has(thread.tid) ? thread.tid : ids.join();
    if (!nodes.has(key)) nodes.set(key, { threads: [] });
    const node = nodes.get(key);
    node.threads.push(thread);
    node.name = node.threads.length > 1 ? `${node.threads.length} threads` : threadName(thread);
    node.activity = sample.activity;
    node.next = ids.map((id) => nodes.get(id));
    node.sole = ids.length === 1 && DEADLOCKED.has(thread.tid) ? node.next[0] : null;
  }
  return [...nodes.values()];
}

function markCycles(nodes) {
  for (const start of nodes) {
    let node = start;
    for (; node && !node.reachedFrom; node = node.sole) node.reachedFrom = start;
    for (; node?.reachedFrom === start && !node.isInCycle; node = node.sole) node.isInCycle = true;
  }
}

/** Returns the nodes from the ends of the chains backwards, each with its distance from its end. */
function fromTheEnds(nodes) {
  for (const node of nodes) node.waiters = [];
  for (const node of nodes) for (const next of node.next) next.waiters.push(node);
  const ordered = [
    ...nodes.filter((node) => node.isInCycle),
    ...nodes.filter((node) => node.next.length === 0),
  ];
  for (const node of ordered) node.level = 0;
  for (const node of ordered)
    for (const waiter of node.waiters.filter(({ level }) => level === undefined))
      ordered.push(Object.assign(waiter, { level: node.level + 1 }));
  const rest = nodes.filter(({ level }) => level === undefined);
  return [...ordered, ...rest.map((node) => Object.assign(node, { level: 0 }))];
}

/** Sets each node's place, and returns the size of the whole. */
function placeNodes(nodes) {
  const levels = nodes.reduce((most, { level }) => Math.max(most, level + 1), 0);
  const rows = new Array(levels).fill(0);
  for (const node of nodes) {
    node.x = 1 + (levels - 1 - node.level) * (NODE.width + NODE.gapAcross);
    node.y = 1 + rows[node.level]++ * (NODE.height + NODE.gapDown);
  }
  return {
    width: levels * (NODE.width + NODE.gapAcross) - NODE.gapAcross + 2 * NODE.margin,
    height: rows.reduce((a, b) => Math.max(a, b)) * (NODE.height + NODE.gapDown),
  };
}

// Within a column an arrow is a loop on the right, wider for one that goes up.
function arrow(from, to) {
  const [x, y, toY] = [from.x + NODE.width, from.y + NODE.height / 2, to.y + NODE.height / 2];
  const [toX, bend] = [to.x + NODE.width, to.y > from.y ? NODE.margin : 2 * NODE.margin];
  const d =
    to.x > from.x
      ? `M${x} ${y}L${to.x} ${toY}`
      : `M${x} ${y + 5}C${x + bend} ${y + 5} ${toX + bend} ${toY - 5} ${toX} ${toY - 5}`;
  const kind = from.isInCycle && to === from.sole ? "cycle" : "plain";
  return makeSvg("path", { d, class: kind, "marker-end": `url(#${kind}-head)` });
}

function nodeBox({ x, y, name, activity, isInCycle }) {
  const label = name.length > NODE.letters ? `${name.slice(0, NODE.letters - 1)}…` : name;
  return makeSvg(
    "g",
    { class: isInCycle ? "cycle" : "" },
    makeSvg("title", {}, activity ? `${name}: ${activity}` : name),
    makeSvg("rect", { x, y, width: NODE.width, height: NODE.height, rx: 5 }),
    makeSvg("text", { x: x + 8, y: y + NODE.height / 2 + 4 }, label),
  );
}

function arrowHead(kind) {
  const size = { markerWidth: 8, markerHeight: 8, refX: 8, refY: 4, markerUnits: "userSpaceOnUse" };
  const head = makeSvg("polygon", { points: "0,0 8,4 0,8", class: kind });
  return makeSvg("marker", { id: `${kind}-head`, orient: "auto", ...size }, head);
}

/** Draws the graph of `present`, the threads with their samples. Returns those in a cycle. */
function drawWaits(present) {
  const all = waitNodes(present);
  markCycles(all);
  const cycle = new Set(all.filter((node) => node.isInCycle).flatMap((node) => node.threads));
  byId("waits").hidden = all.length === 0;
  byId("waits").replaceChildren();
  if (all.length === 0) return cycle;
  const [nodes, more] = limited("waits", fromTheEnds(all), MAX_WAIT_NODES);
  const caption = `Who waits for whom${cycle.size > 0 ? ". The red ones are deadlocked in a cycle" : ""}`;
  const graph = makeSvg("svg", { ...placeNodes(nodes), role: "img", "aria-label": caption });
  graph.append(arrowHead("plain"), arrowHead("cycle"));
  for (const node of nodes) {
    graph.append(nodeBox(node));
    for (const next of node.next) if (next.x !== undefined) graph.append(arrow(node, next));
  }
  const clipped = nodes.map(({ name }) => name).filter((name) => name.length > NODE.letters);
  const names = view.fullNames ? make("p", { className: "faint" }, clipped.join("; ")) : "";
  byId("waits").append(
    make("h3", {}, caption),
    make("div", { className: "scroll" }, graph),
    names,
    more,
  );
  return cycle;
}
