// Making elements and words. The target's text is only ever set as text, never as markup.
/* global data, view, update, addressOf */
/* exported byId, make, makeSvg, linkButton, viewLink, withCode, limited, counted, percent, amountText, timeText, themeColour, STATE_NAMES */

const STATE_NAMES = {
  running: "running",
  queued: "queued for a CPU",
  collection: "garbage collection",
  lock: "waiting for a lock",
  blocked: "blocked",
  sleep: "sleeping",
  idle: "waiting for work",
};

function byId(id) {
  return document.getElementById(id);
}

/** An element with a `key` gets the focus back when it is drawn anew. */
function make(tag, { key, ...properties }, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  if (key !== undefined) element.dataset.key = key;
  for (const child of children.flat()) element.append(child);
  return element;
}

function makeSvg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function linkButton(text, key, onclick, className = "") {
  return make("button", { type: "button", className: `link ${className}`, key, onclick }, text);
}

/** A link to the view with `changes`, which takes the focus to the element with the ID `place`. */
function viewLink(text, key, changes, place) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    update(changes);
    byId(place).focus();
  };
  return make("a", { href: addressOf({ ...view, ...changes }), key, onclick }, text);
}

/** Backticks enclose our own advice, which is short. Those in the target's text stay as they are. */
function withCode(text) {
  return text
    .split(/(?<=^|[ (])`([-\w][^`]{0,120})`(?=$|[ .,:;)])/)
    .map((piece, i) => (i % 2 ? make("code", {}, piece) : piece));
}

/** The first `limit` items, unless the reader has asked for all; and the button that asks. */
function limited(list, items, limit) {
  if (items.length <= limit) return [items, ""];
  const isWhole = view.whole.includes(list);
  const whole = isWhole ? view.whole.filter((other) => other !== list) : [...view.whole, list];
  const label = isWhole ? `Show only ${limit}` : `Show ${items.length - limit} more`;
  return [
    isWhole ? items : items.slice(0, limit),
    linkButton(label, `more ${list}`, () => update({ whole }), "more"),
  ];
}

function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

// Rounding must not turn "some" into "none" or "all".
function percent(part, whole) {
  const value = whole > 0 ? (100 * part) / whole : 0;
  if (value > 0 && value < 0.05) return "<0.1%";
  return value < 100 - 1e-9 && value >= 99.95 ? ">99.9%" : `${value.toFixed(1)}%`;
}

const SCALES = {
  nanoseconds: [
    [1e9, "s"],
    [1e6, "ms"],
    [1e3, "µs"],
  ],
  bytes: [
    [1e9, "GB"],
    [1e6, "MB"],
    [1e3, "kB"],
  ],
};

function amountText(weight, unit = data.unit) {
  if (data.totalUnknown) return "unknown";
  const scale = SCALES[unit]?.find(([size]) => weight >= size);
  return scale
    ? `${Number((weight / scale[0]).toPrecision(4))} ${scale[1]}`
    : `${Math.round(weight)}`;
}

function timeText(snapshot) {
  return `${(data.times[snapshot] / 1e6).toFixed(3)} s`;
}

function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
