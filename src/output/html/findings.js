// The findings, each with links to its evidence.
/* global data, view, DEFAULT_VIEW, byId, make, viewLink, withCode */
/* exported drawFindings */

// Evidence must not be hidden by what the reader has chosen before.
function unfiltered({ hasIdleThread }) {
  const { from, to, first, end, threads, state, zoom, leaves, search } = DEFAULT_VIEW;
  const shown = { idle: view.idle || hasIdleThread, native: true, managed: true };
  return { from, to, first, end, threads, state, zoom, leaves, search, ...shown };
}

function snapshotLink(finding, key) {
  const { count, examples } = finding;
  const next = examples[(examples.indexOf(view.snapshot) + 1) % examples.length];
  const label = count === 1 ? "See its snapshot" : `See one of its ${count} snapshots`;
  const changes = { ...unfiltered(finding), snapshot: next };
  return viewLink(label, key, changes, "snapshot-title");
}

function evidenceLinks(finding, index) {
  const { examples, fn, stall } = finding;
  const links = [];
  if (examples.length > 0 && data.hasThreads) links.push(snapshotLink(finding, `example ${index}`));
  if (stall) {
    const [first, end] = stall;
    const changes = { ...unfiltered(finding), first, end, snapshot: (first + end) >> 1 };
    links.push(viewLink("See the time of the stall", `stall ${index}`, changes, "timeline"));
  }
  if (fn !== undefined && !finding.isOfGoroutines) {
    const label = `See the function ${data.functions[fn].short}`;
    links.push(
      viewLink(label, `site ${index}`, { ...unfiltered(finding), chosen: fn }, "detail-title"),
    );
  }
  if (finding.isOfGoroutines && data.coroutines.length > 0) {
    const changes = { ...unfiltered(finding), search: data.functions[fn]?.name ?? "" };
    links.push(viewLink("See the goroutines", `site ${index}`, changes, "coroutines-title"));
  }
  return make("span", { className: "evidence" }, links);
}

function findingItem(finding, index) {
  const { kind, title, text } = finding;
  const heading = make("b", {}, `${title}: `);
  return make(
    "li",
    { className: kind },
    heading,
    withCode(text),
    " ",
    evidenceLinks(finding, index),
  );
}

function drawFindings() {
  const none = data.weights.length === 0 ? "No snapshot was taken." : "None.";
  const items = data.findings.map(findingItem);
  byId("findings").replaceChildren(...(items.length > 0 ? items : [make("li", {}, none)]));
}
