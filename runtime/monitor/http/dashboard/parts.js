// Pieces that several sections show.

const titles = {
  unavailable: "Held up", no_input: "No input", silent_partition: "Silent input", hot_key: "Dominant key",
  worker_silent: "Worker silent", gone: "Gone without a word",
};
const titleOf = ({ cause }) => titles[cause] ?? cause[0].toUpperCase() + cause.slice(1).replaceAll("_", " ");

// What the diagnoses hold against a stage, or null.
function blameFor(diagnoses, index) {
  const own = diagnoses.filter((each) => each.stage_index === index);
  return own.length === 0 ? null : { level: own[0].level, titles: own.map(titleOf).join(", ") };
}

const keyText = ({ key, share }) => `${percent(share)} of input has ${key === null ? "one key" : `key ${key}`}`;
const stageLink = (stage, index) => html("button", { class: "link", "data-stage": index, "aria-haspopup": "dialog" }, breakable(stage.name));
const note = (text) => html("p", { class: "quiet" }, text);

function loadBar({ busy, blocked }) {
  const part = (kind, start, share) => svg("rect", { class: kind, x: percent(start), width: percent(share), height: 5 });
  return svg("svg", { class: "load", role: "img", "aria-label": `${percent(busy)} busy, ${percent(blocked)} backpressure` },
    part("track", 0, 1), part("busy", 0, busy), part("blocked", busy, Math.min(blocked, 1 - busy)));
}

const cellsOf = (columns, { cells }) =>
  columns.map((name, index) => html("span", { class: "value" }, cells[index] ?? html("i", { class: "quiet" }, "null")));

function latestRows(sink, showsData) {
  if (!showsData) return note("Its rows are withheld.");
  if (sink.latest_rows.length === 0) return note("It has had no row in this run.");
  const columns = sink.columns.slice(0, Math.max(...sink.latest_rows.map((row) => row.cells.length)));
  return table(`Latest rows of ${sink.name}`, [["When", "first"], ...columns], sink.latest_rows.map((row) =>
    [html("span", { class: "quiet" }, ago(row.age_seconds), row.count < 0 && ", deleted"), ...cellsOf(columns, row)]));
}

const partitionTable = (source) => table(`Partitions of ${source.name}`, [["Partition", "text"], "State", "Watermark", ["Silent for", "number"]],
  source.partitions.map((each) =>
    [breakable(each.name), each.state, watermark(each.watermark), each.silent_seconds < 1 || each.state === "finished" ? "" : span(each.silent_seconds)]));
