// The findings, the controls, and what each of them redraws.
/* global data, view, before, weighNodes, byId, make, linkButton, amountText, timeline, drawLanes, drawMarks */
/* global listenToTimeline, showSnapshot, showRandomSnapshot, buildFlame, drawFlame, listenToFlame, buildSummary, drawSummary */
/* exported setWindow */

function drawSums() {
  const { stacks, whole } = weighNodes();
  buildFlame(stacks);
  buildSummary(stacks, whole);
  drawFlame();
  drawSummary();
}

function setWindow(first, end) {
  Object.assign(view, { first, end });
  const isWhole = end - first === data.weights.length;
  byId("window").textContent = isWhole
    ? "click for a snapshot, drag for a window"
    : `snapshots ${first + 1} to ${end} (${amountText(before[end] - before[first])}), which all below is of`;
  byId("whole").disabled = isWhole;
  byId("zoom").disabled = end - first === timeline.end - timeline.first;
  if (view.snapshot < first || view.snapshot >= end) showSnapshot((first + end) >> 1);
  drawMarks();
  drawSums();
}

function zoomTimeline(first, end) {
  Object.assign(timeline, { first, end });
  drawLanes();
  setWindow(first, end);
}

function findingItem({ kind, title, text, count, example }) {
  const pieces = text.split("`").map((piece, i) => (i % 2 ? make("code", {}, piece) : piece));
  const show = () => {
    showSnapshot(example);
    byId("snapshot-title").focus();
  };
  const label = count === 1 ? "See its snapshot" : `See one of its ${count} snapshots`;
  const evidence = count > 0 && data.hasThreads ? linkButton(label, show) : "";
  return make("li", { className: kind }, make("b", {}, `${title}: `), ...pieces, " ", evidence);
}

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
}

function listenToControls() {
  byId("theme").onclick = () => {
    setTheme(document.documentElement.dataset.theme !== "dark");
    drawLanes();
  };
  byId("zoom").onclick = () => zoomTimeline(view.first, view.end);
  byId("whole").onclick = () => zoomTimeline(0, data.weights.length);
  byId("colour").onchange = drawLanes;
  byId("idle").onchange = ({ target }) => {
    view.showsIdle = target.checked;
    drawLanes();
    showSnapshot(view.snapshot);
    drawSums();
  };
  byId("previous").onclick = () => showSnapshot(view.snapshot - 1);
  byId("next").onclick = () => showSnapshot(view.snapshot + 1);
  byId("random").onclick = showRandomSnapshot;
  byId("inverted").onchange = drawSums;
  byId("state").onchange = ({ target }) => {
    view.state = target.value;
    drawSums();
  };
  byId("search").oninput = ({ target }) => {
    view.search = target.value.trim().toLowerCase();
    drawFlame();
    drawSummary();
  };
  addEventListener("resize", drawLanes);
}

function start() {
  const idleCount = data.threads.filter((thread) => thread.idle).length;
  const isEmpty = data.weights.length === 0;
  setTheme(matchMedia("(prefers-color-scheme: dark)").matches);
  document.title = byId("title").textContent = data.program
    ? `${data.program} · stackshot`
    : "stackshot";
  byId("headline").textContent = data.headline;
  byId("findings").append(...data.findings.map(findingItem));
  byId("notes").append(...data.notes.map((note) => make("li", {}, `Note: ${note}`)));
  byId("idle-label").hidden = idleCount === 0;
  byId("idle-label").querySelector("span").textContent =
    `${idleCount} idle thread${idleCount > 1 ? "s" : ""}`;
  for (const id of ["timeline-section", "snapshot-section", "state-label"])
    byId(id).hidden = !data.hasThreads || isEmpty;
  if (isEmpty) return;
  listenToControls();
  listenToTimeline();
  listenToFlame();
  zoomTimeline(0, data.weights.length);
  showSnapshot(Math.max(data.findings[0]?.example ?? 0, 0));
}

start();
