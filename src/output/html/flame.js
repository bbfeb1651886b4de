// The flame graph, root on top. Each box is a button, so that keys and screen readers reach it.
/* global data, view, byId, make, percent, amountText, chooseFunction, matchesSearch */
/* exported buildFlame, drawFlame, listenToFlame */

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 0.002;

const flame = { root: null, zoomed: null };

function newBox(fn, parent) {
  return { fn, parent, children: new Map(), weight: 0, running: 0 };
}

function pathTo(box) {
  const path = [];
  for (; box; box = box.parent) path.unshift(box);
  return path;
}

function buildFlame(stacks) {
  const zoomedPath = pathTo(flame.zoomed).slice(1);
  const inverted = byId("inverted").checked;
  flame.root = newBox(-1, null);
  for (const { frames, weight, running } of stacks) {
    let box = flame.root;
    for (let depth = 0; ; depth++) {
      box.weight += weight;
      box.running += running;
      if (depth === frames.length) break;
      const { fn } = frames[inverted ? depth : frames.length - 1 - depth];
      if (!box.children.has(fn)) box.children.set(fn, newBox(fn, box));
      box = box.children.get(fn);
    }
  }
  flame.zoomed = zoomedPath.reduce((box, { fn }) => box.children.get(fn) ?? box, flame.root);
}

// Warm for running and cool for waiting, and greyer for the runtime's own functions.
function boxColour(box) {
  const runs = box.running / box.weight;
  const saturation = box.fn < 0 || data.functions[box.fn].runtime ? 30 : 70;
  const shade = (box.fn * 7) % 17;
  return `color-mix(in oklab, hsl(${18 + shade} ${saturation + 15}% var(--fill)) ${100 * runs}%, hsl(${202 + shade} ${saturation}% var(--fill)))`;
}

function zoomTo(box) {
  flame.zoomed = box;
  drawFlame();
  box.element.focus({ preventScroll: true });
  if (box.fn >= 0) chooseFunction(box.fn);
}

function boxButton(box, depth, left, width) {
  const { name, short } = data.functions[box.fn] ?? { name: "all", short: "all" };
  const states = data.hasThreads ? `, ${percent(box.running, box.weight)} running` : "";
  const properties = {
    type: "button",
    tabIndex: box === flame.zoomed ? 0 : -1,
    title: `${name}\n${percent(box.weight, flame.root.weight)} (${amountText(box.weight)})${states}`,
    className: view.search && !matchesSearch(box.fn) ? "dim" : "",
    style: `top: ${depth * ROW_HEIGHT}px; left: ${100 * left}%; width: ${100 * width}%; background: ${boxColour(box)}`,
    onclick: () => zoomTo(box),
    box,
  };
  box.element = make("button", properties, short);
  return box.element;
}

function sortedChildren(box) {
  return [...box.children.values()].sort((a, b) => b.weight - a.weight);
}

function drawFlame() {
  const buttons = document.createDocumentFragment();
  const path = flame.root.weight > 0 ? pathTo(flame.zoomed) : [];
  path.forEach((box, depth) => buttons.append(boxButton(box, depth, 0, 1)));
  let rows = path.length;
  for (const pending = [[flame.zoomed, rows, 0]]; pending.length > 0; ) {
    const [parent, depth, start] = pending.pop();
    let left = start;
    for (const box of sortedChildren(parent)) {
      const width = box.weight / flame.zoomed.weight;
      if (!(width >= NARROWEST_BOX)) break;
      buttons.append(boxButton(box, depth, left, width));
      pending.push([box, depth + 1, left]);
      rows = Math.max(rows, depth + 1);
      left += width;
    }
  }
  byId("flame").replaceChildren(rows ? buttons : "No time of that sort is in this window.");
  byId("flame").style.height = `${Math.max(rows, 1) * ROW_HEIGHT}px`;
}

function listenToFlame() {
  byId("flame").onkeydown = (event) => {
    const { box } = event.target;
    const siblings = box.parent ? sortedChildren(box.parent) : [box];
    const moves = {
      ArrowUp: box.parent,
      ArrowDown: sortedChildren(box)[0],
      ArrowLeft: siblings[siblings.indexOf(box) - 1],
      ArrowRight: siblings[siblings.indexOf(box) + 1],
    };
    if (event.key === "Escape") zoomTo(flame.root);
    if (!(event.key in moves)) return;
    event.preventDefault();
    moves[event.key]?.element?.focus();
  };
}
