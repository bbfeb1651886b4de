// Making elements and words. The target's text is only ever set as text, never as markup.
/* global data */
/* exported byId, make, linkButton, percent, amountText, themeColour, functionColour, STATE_NAMES */

const STATE_NAMES = {
  running: "running",
  collection: "garbage collection",
  lock: "waiting for a lock",
  blocked: "blocked",
  sleep: "sleeping",
  idle: "waiting for work",
};

function byId(id) {
  return document.getElementById(id);
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function linkButton(text, onclick, className = "") {
  return make("button", { type: "button", className: `link ${className}`, onclick }, text);
}

// Rounding must not turn "some" into "none" or "all".
function percent(part, whole) {
  const value = whole > 0 ? (100 * part) / whole : 0;
  if (value > 0 && value < 0.05) return "<0.1%";
  return value < 100 - 1e-9 && value >= 99.95 ? ">99.9%" : `${value.toFixed(1)}%`;
}

function amountText(weight) {
  const scales = {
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
  }[data.unit];
  const scale = scales?.find(([size]) => weight >= size);
  return scale
    ? `${Number((weight / scale[0]).toPrecision(4))} ${scale[1]}`
    : `${Math.round(weight)}`;
}

function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

function functionColour(fn) {
  const goldenAngle = 137.5;
  return `hsl(${(fn * goldenAngle + 200) % 360} 60% 58%)`;
}
