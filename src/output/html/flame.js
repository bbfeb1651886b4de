// The flame graph, root on top. Each box is a button, so that keys and screen readers reach it.
// A zoom keeps only the stacks that pass through a box, so it means the same when inverted.
/* global data, view, update, matchesSearch, framesOf, allFramesOf, byId, linkButton, percent, amountText */
/* exported drawFlame, listenToFlame, refolded */

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 0.002;

const flame = { whole: 0, heaviest: null };

function newBox(fn, parent) {
  return { fn, parent, children: new Map(), weight: 0, running: 0, queued: 0 };
}

function pathTo(box) {
  const path = [];
  for (; box.parent; box = box.parent) path.push(box.fn);
  return path.reverse();
}

function buildBoxes(stacks) {
  const root = newBox(-1, null);
  for (const { frames, weight, running, queued } of stacks) {
    let box = root;
    for (let depth = 0; ; depth++) {
      box.weight += weight;
      box.running += running;
      box.queued += queued;
      if (depth === frames.length) break;
      const { fn } = frames[view.inverted ? frames.length - 1 - depth : depth];
      if (!box.children.has(fn)) box.children.set(fn, newBox(fn, box));
      box = box.children.get(fn);
    }
  }
  return root;
}

/** The path among the frames `after` that ends where `depth` of the frames `before` do. */
function samePlace(all, before, after, depth) {
  const positions = (frames) => {
    let at = 0;
    return frames.map(({ fn }) => (at = all.findIndex((one, i) => i >= at && one.fn === fn) + 1));
  };
  const end = positions(before)[depth - 1] ?? 0;
  const kept = positions(after).filter((at) => at > 0 && at <= end);
  return kept.map((at) => all[at - 1].fn);
}

/** `changes` to the folding of frames, with the zooms that then lead to the same places. */
function refolded(changes) {
  const { heaviest } = flame;
  if (!heaviest) return changes;
  const lists = [
    allFramesOf(heaviest, true),
    framesOf(heaviest),
    framesOf(heaviest, { ...view, ...changes }),
  ];
  return {
    ...changes,
    zoom: samePlace(...lists, view.zoom.length),
    leaves: samePlace(...lists.map((frames) => [...frames].reverse()), view.leaves.length),
  };
}

// Warm for running and cool for waiting, and greyer for the runtime's own functions.
function boxColour(box) {
  if (view.search.trim()) return matchesSearch(box.fn) ? "var(--match)" : "var(--page)";
  const runs = (box.running + box.queued) / box.weight;
  const saturation = box.fn < 0 || data.functions[box.fn].runtime ? 30 : 70;
  const shade = (box.fn * 7) % 17;
  const warm = 18 + shade + (45 * box.queued) / (box.running + box.queued || 1);
  return `color-mix(in oklab, hsl(${warm} ${saturation + 15}% var(--fill)) ${100 * runs}%, hsl(${202 + shade} ${saturation}% var(--fill)))`;
}

function boxText(box) {
  const queued = box.queued > 0 ? `, ${percent(box.queued, box.weight)} queued for a CPU` : "";
  const states = data.hasThreads ? `, ${percent(box.running, box.weight)} running${queued}` : "";
  const { name = "all", kind = "" } = data.functions[box.fn] ?? {};
  const label = kind && kind !== "native" ? `${name} (${kind})` : name;
  return `${label}: ${percent(box.weight, flame.whole)} (${amountText(box.weight)})${states}`;
}

function zoomTo(box) {
  const path = view.inverted ? "leaves" : "zoom";
  const isFunction = box.fn >= 0 && data.functions[box.fn].kind !== "program";
  update({ [path]: pathTo(box), chosen: isFunction ? box.fn : view.chosen });
}

function boxButton(box, depth, left, width) {
  const { short = "all", kind = "" } = data.functions[box.fn] ?? {};
  const button = document.createElement("button");
  // The path's hash finds the same box again after a redraw.
  box.hash = (Math.imul(box.parent?.hash ?? 0, 1000003) + box.fn + 2) | 0;
  button.dataset.key = `box ${box.hash}`;
  button.className = matchesSearch(box.fn) ? `${kind} match` : kind;
  button.tabIndex = -1;
  button.style = `top: ${depth * ROW_HEIGHT}px; left: ${100 * left}%; width: ${100 * width}%; background: ${boxColour(box)}`;
  button.textContent = short;
  button.box = box;
  box.element = button;
  return button;
}

function sortedChildren(box) {
  return [...box.children.values()].sort((a, b) => b.weight - a.weight || a.fn - b.fn);
}

function drawBoxes(root) {
  const buttons = document.createDocumentFragment();
  let [rows, narrow] = [0, 0];
  for (const pending = root.weight > 0 ? [[root, 0, 0]] : []; pending.length > 0; ) {
    const [box, depth, start] = pending.pop();
    buttons.append(boxButton(box, depth, start, box.weight / root.weight));
    rows = Math.max(rows, depth + 1);
    let left = start;
    for (const child of sortedChildren(box)) {
      if (child.weight / root.weight >= NARROWEST_BOX) pending.push([child, depth + 1, left]);
      else narrow += child.weight;
      left += child.weight / root.weight;
    }
  }
  byId("flame").replaceChildren(rows ? buttons : "No time of that sort is in this window.");
  byId("flame").style.height = `${Math.max(rows, 1) * ROW_HEIGHT}px`;
  byId("narrow").textContent =
    narrow > 0 ? `${percent(narrow, root.weight)} ends in boxes too narrow to draw: zoom in.` : "";
}

function drawZoom(root) {
  const crumb = (name, words) =>
    view[name].length > 0
      ? linkButton(`${words} ${data.functions[view[name].at(-1)].short} ✕`, name, () =>
          update({ [name]: [] }),
        )
      : "";
  const crumbs = [crumb("zoom", "under"), " ", crumb("leaves", "ending through")];
  const isZoomed = view.zoom.length + view.leaves.length > 0;
  byId("zoomed").replaceChildren(...(isZoomed ? ["Only stacks ", ...crumbs] : []));
  const path = view.inverted ? view.leaves : view.zoom;
  const box = path.reduce((parent, fn) => parent.children.get(fn) ?? parent, root);
  if (box.element) box.element.tabIndex = 0;
  byId("box").textContent = root.weight > 0 ? boxText(box) : "";
}

function drawMatches(stacks) {
  const matched = stacks.filter(({ frames }) => frames.some(({ fn }) => matchesSearch(fn)));
  const weight = matched.reduce((sum, stack) => sum + stack.weight, 0);
  const usual = data.hasThreads ? "orange is running, yellow queued and blue waiting; " : "";
  byId("matched").textContent = view.search.trim()
    ? `${percent(weight, flame.whole)} matches`
    : `${usual}click to zoom`;
  byId("matching-label").hidden = !view.search.trim();
}

function drawFlame({ zoomed, whole }) {
  const heaviest = zoomed.reduce(
    (most, stack) => (stack.weight > most.weight ? stack : most),
    zoomed[0],
  );
  Object.assign(flame, { whole, heaviest: heaviest?.sample });
  const root = buildBoxes(zoomed);
  drawBoxes(root);
  drawZoom(root);
  drawMatches(zoomed);
}

function onFlameKey(event) {
  const { box } = event.target;
  const siblings = box.parent ? sortedChildren(box.parent) : [box];
  const moves = {
    ArrowUp: box.parent,
    ArrowDown: sortedChildren(box)[0],
    ArrowLeft: siblings[siblings.indexOf(box) - 1],
    ArrowRight: siblings[siblings.indexOf(box) + 1],
  };
  if (event.key === "Escape") update({ zoom: [], leaves: [], matching: false });
  if (!(event.key in moves) || event.altKey) return;
  event.preventDefault();
  moves[event.key]?.element?.focus();
}

function listenToFlame() {
  const describe = ({ target }) => {
    if (target.box) byId("box").textContent = boxText(target.box);
  };
  byId("flame").onkeydown = onFlameKey;
  byId("flame").onclick = ({ target }) => target.box && zoomTo(target.box);
  byId("flame").onpointerover = describe;
  byId("flame").addEventListener("focusin", describe);
}
