// The table of functions, and the callers, callees and lines of the chosen one.
/* global data, view, byId, make, linkButton, percent, amountText */
/* exported buildSummary, drawSummary, chooseFunction, matchesSearch */

const MOST_ROWS = 200;
const MOST_NEIGHBOURS = 12;

const summary = { stacks: [], whole: 0, rows: [], order: "Total" };

const COLUMNS = {
  Total: (row) => row.total,
  Self: (row) => row.self,
  Running: (row) => row.running / row.total,
  Time: (row) => row.total,
  Function: () => 0,
};

function matchesSearch(fn) {
  return fn >= 0 && data.functions[fn].name.toLowerCase().includes(view.search);
}

/** Adds a stack to the row for `key`, once however often it recurses. */
function count(rows, key, stack, fields) {
  if (!rows.has(key)) rows.set(key, { total: 0, self: 0, running: 0, ...fields });
  const row = rows.get(key);
  if (row.counted !== stack) {
    row.total += stack.weight;
    row.running += stack.running;
  }
  row.counted = stack;
  return row;
}

function buildSummary(stacks, whole) {
  const rows = new Map();
  for (const stack of stacks)
    stack.frames.forEach(
      ({ fn }, depth) => (count(rows, fn, stack, { fn }).self += depth === 0 ? stack.weight : 0),
    );
  Object.assign(summary, { stacks, whole, rows: [...rows.values()] });
  if (!rows.has(view.chosen)) {
    const own = summary.rows
      .filter(({ fn }) => !data.functions[fn].runtime)
      .sort((a, b) => b.total - a.total);
    view.chosen =
      (own.find((row) => row.total < 0.99 * whole) ?? own[0] ?? summary.rows[0])?.fn ?? -1;
  }
}

function shareCell(part, whole = summary.whole) {
  return make(
    "td",
    { className: "number share", style: `--share: ${(100 * part) / whole}%` },
    percent(part, whole),
  );
}

function nameCell(fn) {
  const { name, short, module } = data.functions[fn];
  return make(
    "td",
    { title: name },
    linkButton(short, () => chooseFunction(fn), "code"),
    " ",
    make("span", { className: "faint" }, module ?? ""),
  );
}

function headingCell(name) {
  const sort = () => {
    summary.order = name;
    drawSummary();
    byId("summary").querySelector("[aria-sort] button").focus();
  };
  const label =
    name === "Time" && data.unit !== "nanoseconds"
      ? data.unit[0].toUpperCase() + data.unit.slice(1)
      : name;
  const cell = make(
    "th",
    {
      className: name === "Function" ? "" : "number",
      hidden: name === "Running" && !data.hasThreads,
    },
    linkButton(label, sort),
  );
  if (name === summary.order) cell.ariaSort = name === "Function" ? "ascending" : "descending";
  return cell;
}

function summaryRow(row) {
  const running = Object.assign(shareCell(row.running, row.total), { hidden: !data.hasThreads });
  const amount = make("td", { className: "number" }, amountText(row.total));
  return make(
    "tr",
    { fn: row.fn },
    shareCell(row.total),
    shareCell(row.self),
    running,
    amount,
    nameCell(row.fn),
  );
}

function drawSummary() {
  const key = COLUMNS[summary.order];
  const rows = summary.rows
    .filter(({ fn }) => matchesSearch(fn))
    .sort(
      (a, b) =>
        key(b) - key(a) || data.functions[a.fn].name.localeCompare(data.functions[b.fn].name),
    );
  byId("summary").replaceChildren(
    make("tr", {}, ...Object.keys(COLUMNS).map(headingCell)),
    ...rows.slice(0, MOST_ROWS).map(summaryRow),
  );
  byId("counted").textContent =
    rows.length > MOST_ROWS ? `the first ${MOST_ROWS} of ${rows.length}; search for the rest` : "";
  const matched = summary.stacks.filter(
    ({ frames }) => view.search && frames.some(({ fn }) => matchesSearch(fn)),
  );
  const weight = matched.reduce((sum, stack) => sum + stack.weight, 0);
  byId("matched").textContent = view.search
    ? `${percent(weight, summary.whole)} matches`
    : data.hasThreads
      ? "orange is running and blue waiting; click to zoom"
      : "click to zoom";
  chooseFunction(view.chosen);
}

function surroundingsOf(chosen) {
  const [callers, callees, lines] = [new Map(), new Map(), new Map()];
  for (const stack of summary.stacks)
    stack.frames.forEach((frame, depth) => {
      if (frame.fn !== chosen) return;
      const [callee, caller] = [stack.frames[depth - 1], stack.frames[depth + 1]];
      if (caller) count(callers, caller.fn, stack, { fn: caller.fn });
      if (callee) count(callees, callee.fn, stack, { fn: callee.fn });
      if (frame.place) count(lines, frame.place, stack, { frame });
    });
  const largest = (rows) =>
    [...rows.values()].sort((a, b) => b.total - a.total).slice(0, MOST_NEIGHBOURS);
  return {
    callers: largest(callers),
    callees: largest(callees),
    lines: largest(lines).sort((a, b) => a.frame.line - b.frame.line),
  };
}

function detailTable(title, rows, cellOf) {
  if (rows.length === 0) return "";
  return make(
    "div",
    {},
    make("h3", {}, title),
    make("table", {}, ...rows.map((row) => make("tr", {}, shareCell(row.total), cellOf(row)))),
  );
}

function lineCell({ frame: { place, source = "" } }) {
  return make(
    "td",
    { className: "code", title: source },
    make("span", { className: "faint" }, place),
    " ",
    source,
  );
}

function chooseFunction(fn) {
  const hadFocus = byId("detail").contains(document.activeElement);
  view.chosen = fn;
  for (const row of byId("summary").children) row.classList.toggle("chosen", row.fn === fn);
  byId("detail").hidden = fn < 0;
  if (fn < 0) return;
  const { callers, callees, lines } = surroundingsOf(fn);
  const title = make("h2", { tabIndex: -1 }, data.functions[fn].name);
  byId("detail").replaceChildren(
    title,
    detailTable("Lines", lines, lineCell),
    detailTable("Called by", callers, (row) => nameCell(row.fn)),
    detailTable("Calls", callees, (row) => nameCell(row.fn)),
  );
  if (hadFocus) title.focus();
}
