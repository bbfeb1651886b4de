// The table of functions, and the callers, callees and lines of the chosen one.
/* global data, view, update, matchesSearch, byId, make, linkButton, limited, percent, amountText */
/* exported sumFunctions, drawSummary, drawDetail, listenToSummary, largestMatch */

const MAX_ROWS = 100;
const MAX_NEIGHBOURS = 12;

const summary = { stacks: [], whole: 0, rows: new Map() };

const COLUMNS = {
  Total: (row) => row.total,
  Self: (row) => row.self,
  Running: (row) => row.running / row.total,
  Queued: (row) => row.queued / row.total,
  Time: (row) => row.total,
  Function: () => 0,
};

const HIDDEN_COLUMNS = {
  Running: !data.hasThreads,
  Queued: !data.samples.some(({ queued }) => queued),
};

/** Adds a stack to the row for `key`, once however often it recurses. */
function count(rows, key, stack, frame) {
  let row = rows.get(key);
  if (!row)
    rows.set(key, (row = { total: 0, self: 0, running: 0, queued: 0, fn: frame.fn, frame }));
  if (row.counted !== stack) {
    row.total += stack.weight;
    row.running += stack.running;
    row.queued += stack.queued;
  }
  row.counted = stack;
}

/** Every allocation ends in the allocator, so the bytes are those of the code that called it. */
function selfFrame(frames) {
  const isOwn = ({ fn }) => !data.functions[fn].runtime && data.functions[fn].kind !== "program";
  return (data.unit === "bytes" && frames.findLast(isOwn)) || frames.at(-1);
}

function sumFunctions({ stacks, whole }) {
  const rows = new Map();
  for (const stack of stacks) {
    for (const frame of stack.frames)
      if (data.functions[frame.fn].kind !== "program") count(rows, frame.fn, stack, frame);
    const own = rows.get(selfFrame(stack.frames)?.fn);
    if (own) own.self += stack.weight;
  }
  Object.assign(summary, { stacks, whole, rows });
}

function byTotal(rows) {
  return [...rows.values()].sort((a, b) => b.total - a.total || a.fn - b.fn);
}

/** The function that a search for `text` is most likely to mean; -1 if there is none. */
function largestMatch(text) {
  const wanted = text.trim().toLowerCase();
  const isMatch = ({ fn }) => wanted && data.functions[fn].name.toLowerCase().includes(wanted);
  return byTotal(summary.rows).find(isMatch)?.fn ?? -1;
}

function chosenFunction() {
  if (view.chosen >= 0) return view.chosen;
  const rows = byTotal(summary.rows);
  const own = rows.filter(({ fn }) => !data.functions[fn].runtime);
  return (own.find((row) => row.total < 0.99 * summary.whole) ?? own[0] ?? rows[0])?.fn ?? -1;
}

function shareCell(part, whole = summary.whole, hidden = false) {
  const style = `--share: ${(100 * part) / whole}%`;
  return make("td", { className: "number share", style, hidden }, percent(part, whole));
}

function nameCell(fn, list) {
  const { name, short, module, kind } = data.functions[fn];
  const choose = () => update({ chosen: fn });
  return make(
    "td",
    { className: kind, title: name },
    linkButton(view.fullNames ? name : short, `${list} ${fn}`, choose, "code"),
    " ",
    make("span", { className: "faint" }, module ?? ""),
  );
}

function headingCell(name) {
  const isOtherUnit = name === "Time" && data.unit !== "nanoseconds";
  const label = isOtherUnit ? data.unit[0].toUpperCase() + data.unit.slice(1) : name;
  const cell = make(
    "th",
    { className: name === "Function" ? "" : "number", hidden: HIDDEN_COLUMNS[name] ?? false },
    linkButton(label, `order ${name}`, () => update({ order: name })),
  );
  if (name === view.order) cell.ariaSort = name === "Function" ? "ascending" : "descending";
  return cell;
}

// The table is one stop for the Tab key, and the arrow keys move within it.
function summaryRow(row, chosen, stop) {
  const name = nameCell(row.fn, "row");
  name.firstChild.tabIndex = row.fn === stop ? 0 : -1;
  return make(
    "tr",
    { className: row.fn === chosen ? "chosen" : "" },
    shareCell(row.total),
    shareCell(row.self),
    shareCell(row.running, row.total, HIDDEN_COLUMNS.Running),
    shareCell(row.queued, row.total, HIDDEN_COLUMNS.Queued),
    make("td", { className: "number" }, amountText(row.total)),
    name,
  );
}

function drawSummary() {
  const key = COLUMNS[view.order];
  const nameOf = ({ fn }) => data.functions[fn].name;
  const sorted = [...summary.rows.values()]
    .filter(({ fn }) => !view.search.trim() || matchesSearch(fn))
    .sort((a, b) => key(b) - key(a) || (nameOf(a) < nameOf(b) ? -1 : 1));
  const [rows, more] = limited("functions", sorted, MAX_ROWS);
  const chosen = chosenFunction();
  const stop = rows.some(({ fn }) => fn === chosen) ? chosen : rows[0]?.fn;
  byId("summary").replaceChildren(
    make("thead", {}, make("tr", {}, Object.keys(COLUMNS).map(headingCell))),
    make(
      "tbody",
      {},
      rows.map((row) => summaryRow(row, chosen, stop)),
    ),
  );
  byId("counted").replaceChildren(more);
}

function surroundingsOf(chosen) {
  const [callers, callees, lines] = [new Map(), new Map(), new Map()];
  for (const stack of summary.stacks)
    stack.frames.forEach((frame, depth) => {
      if (frame.fn !== chosen) return;
      const [caller, callee] = [stack.frames[depth - 1], stack.frames[depth + 1]];
      if (caller && summary.rows.has(caller.fn)) count(callers, caller.fn, stack, caller);
      if (callee) count(callees, callee.fn, stack, callee);
      if (frame.place) count(lines, frame.path ?? frame.place, stack, frame);
    });
  return { callers, callees, lines };
}

function detailTable(title, list, all, cellOf) {
  const [rows, more] = limited(list, byTotal(all), MAX_NEIGHBOURS);
  if (list === "lines") rows.sort((a, b) => a.frame.line - b.frame.line);
  const table = make(
    "table",
    {},
    rows.map((row) => make("tr", {}, shareCell(row.total), cellOf(row))),
  );
  return rows.length > 0 ? make("div", {}, make("h3", {}, title), table, more) : "";
}

function lineCell({ frame: { place, path = place, source = "" } }) {
  const where = make("span", { className: "faint", title: path }, view.fullNames ? path : place);
  return make("td", { className: "code" }, where, " ", source);
}

function drawDetail() {
  const fn = chosenFunction();
  byId("detail").hidden = fn < 0;
  if (fn < 0) return;
  const { callers, callees, lines } = surroundingsOf(fn);
  byId("detail-title").textContent = data.functions[fn].name;
  byId("detail-lists").replaceChildren(
    summary.rows.has(fn) ? "" : "It is in no stack of this window.",
    detailTable("Lines", "lines", lines, lineCell),
    detailTable("Called by", "callers", callers, (row) => nameCell(row.fn, "caller")),
    detailTable("Calls", "callees", callees, (row) => nameCell(row.fn, "callee")),
  );
}

function listenToSummary() {
  byId("summary").onkeydown = (event) => {
    const row = event.target.closest("tbody tr");
    const next = { ArrowUp: row?.previousSibling, ArrowDown: row?.nextSibling }[event.key];
    if (!next) return;
    event.preventDefault();
    next.querySelector("button").focus();
  };
}
