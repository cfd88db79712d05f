// Everything below the diagnoses but the graph.

const indexesOf = (stages, type) => stages.flatMap((stage, index) => (stage.type === type && !stage.internal ? [index] : []));
const greatest = (values) => Math.max(...values);

function drawPlots({ stages, checkpoints }, history) {
  const [sources, sinks] = [indexesOf(stages, "source"), indexesOf(stages, "sink")];
  const known = (indexes, field) => indexes.map((index) => stages[index][field]).filter((value) => value !== null);
  const rateOf = (indexes) => rate(known(indexes, "rows_per_second").length > 0 ? sum(known(indexes, "rows_per_second")) : null);
  const count = (name) => sum(sources, (index) => stages[index].counters[name] ?? 0);
  // An operator that is held up trails its sources.
  const timed = stages.flatMap((stage, index) => (stage.type === "sink" || stage.internal ? [] : [index]));
  const lags = known(timed, "lag_seconds");
  const tile = (title, value, detail, values, format) => html("div", { class: "card" },
    html("h2", { class: "quiet" }, title), html("b", {}, value), html("small", {}, detail), plot(title, history.elapsed_seconds, values, format));
  show("plots",
    tile("Read", rateOf(sources), `${whole(count("read"))} rows: ${whole(count("late"))} late, ${whole(count("bad"))} bad`,
      combined(history, sources, "rows_per_second", sum), rough),
    tile("Written", rateOf(sinks), `${whole(sum(sinks, (index) => stages[index].written))} rows committed`,
      combined(history, sinks, "rows_per_second", sum), rough),
    tile("Lag", lags.length > 0 ? span(greatest(lags)) : "–", lags.length > 0 ? "of the oldest watermark" : "no source has a watermark",
      combined(history, timed, "lag_seconds", greatest), span),
    tile("Checkpoint time", span(Math.max(checkpoints.latest_seconds, checkpoints.pending_seconds)),
      `${whole(checkpoints.completed)} done; state ${bytes(sum(stages, (stage) => stage.state_bytes))}`, history.checkpoint_seconds, span));
}

function drawStageList({ stages, diagnoses }) {
  const columns = [["Stage", "text"], ["Type", "wide"], ["In/s", "number wide"], ["Rows/s", "number"], ["Busy", "number"], ["Blocked", "number wide"],
    ["Load", "wide bar"], ["Held", "number wide"], ["Watermark", "wide"]];
  show("stages", table("Stages", columns, stages.map((stage, index) => {
    const blame = blameFor(diagnoses, index);
    return [
      [stageLink(stage, index), html("span", { class: "narrow quiet" }, ` ${stage.type}`), " ", blame && html("span", { class: `flag ${blame.level}` }, blame.titles),
        stage.step && html("small", { class: "step quiet" }, stage.step)],
      `${stage.type} ×${stage.instances.length}`, stage.type === "source" ? "" : rough(stage.rows_in_per_second),
      stage.rows_per_second === null ? "?" : rough(stage.rows_per_second), percent(stage.busy), percent(stage.blocked), loadBar(stage),
      stage.stateful ? whole(stage.state_rows) : "", stage.type === "sink" ? "" : watermark(stage.watermark)];
  })));
}

function drawSource(source, index, showsData) {
  const { counters, recent, late_rows: late, bad_rows: bad } = source;
  const amount = (name) => [whole(counters[name] ?? 0), counters[name] > 0 && html("small", { class: "quiet" }, ` (${whole(recent[name])} recent)`)];
  const place = (row) => html("span", { class: "place" }, breakable(`${row.file}:${row.line}`));
  const when = (row) => html("span", { class: "quiet" }, ago(row.age_seconds));
  return html("article", { "data-source": source.name },
    html("h3", {}, stageLink(source, index)),
    html("div", { class: "halves" },
      html("div", {},
        facts([["Read", amount("read")], ["Late", amount("late")], ["Bad", amount("bad")], ["max_delay", source.max_delay ?? "not set"],
          counters.late > 0 && ["Would keep all", source.max_delay_for_all ?? "none would"]]),
        source.late_advice && html("p", {}, source.late_advice)),
      html("div", {}, source.delays.length > 0 && [html("h4", {}, "Rows by how far they trailed their partition"), delayChart(source.delays)])),
    html("div", {}, late.length > 0 && [html("h4", {}, "Latest late rows"),
      table(`Late rows of ${source.name}`, [["File and line", "text"], "Late by", "When", ...source.columns], late.map((row) =>
        [place(row), row.delay_seconds === null ? "a promise" : span(row.delay_seconds), when(row), ...cellsOf(source.columns, row)]))]),
    html("div", {}, bad.length > 0 && [html("h4", {}, "Latest bad rows"),
      table(`Bad rows of ${source.name}`, [["File and line", "text"], ["Reason", "prose"], "When", "Text"], bad.map((row) =>
        [place(row), row.reason, when(row), html("span", { class: "value" }, row.text)]))]),
    html("div", {}, !showsData && counters.late + counters.bad > 0 && note("The rows themselves are withheld.")),
    html("details", {}, html("summary", {}, "Partitions furthest behind"), partitionTable(source)));
}

function drawSources({ stages, shows_data }) {
  show("sources", indexesOf(stages, "source").map((index) => drawSource(stages[index], index, shows_data)));
}

function drawViews({ stages, shows_data }, views) {
  const listing = (title, text, attributes) => text && html("details", attributes, html("summary", {}, title), html("pre", {}, text));
  show("views", views.map(({ name, sql, plan, stage_index: index }) => {
    const sink = stages[index];
    return html("article", { "data-view": name },
      html("h3", {}, sink ? stageLink(sink, index) : breakable(name), " ", html("span", { class: "quiet" },
        sink ? `${whole(sink.written)} written, ${whole(sink.pending)} waiting for a commit${sink.bad > 0 ? `, ${whole(sink.bad)} rejected` : ""}` : "not materialized")),
      html("div", {}, sink ? latestRows(sink, shows_data) : null), listing("SQL", sql, { open: "" }), listing("Plan", plan, {}));
  }));
}

function drawWorkers({ workers, recoveries, last_failure }) {
  show("workers",
    table("Workers", ["Node", ["Address", "text"], "State", ["Rows", "number"]], workers.map((each) =>
      [String(each.node), each.address || "this process", html("span", { class: each.state === "lost" ? "flag error" : "" }, each.state), whole(each.rows)])),
    recoveries > 0 && html("p", {}, `Rollbacks in this run: ${whole(recoveries)}. The latest failure: ${last_failure}`));
}

function drawDetails({ stages, diagnoses, shows_data }, history, index) {
  const stage = stages[index];
  if (!stage) return byId("details").close();
  const links = (indexes) => indexes.map((each, place) => [place > 0 && ", ", stageLink(stages[each], each)]);
  const readers = stages.flatMap((other, each) => (other.inputs.includes(index) ? [each] : []));
  const series = (title, field, format) => history.stages[index]?.[field] &&
    html("div", {}, html("h4", {}, title), plot(title, history.elapsed_seconds, history.stages[index][field], format));
  show("details-title", breakable(stage.name));
  return show("details-body",
    html("div", {}, diagnoses.filter((each) => each.stage_index === index).map((each) => html("p", { class: `finding ${each.level}` }, each.text))),
    html("p", { class: "quiet" }, stage.step ?? stage.type),
    html("div", {}, stage.inputs.length > 0 && html("p", {}, "Reads ", links(stage.inputs)), readers.length > 0 && html("p", {}, "Feeds ", links(readers))),
    facts([["Rate", rate(stage.rows_per_second)], ["Busy", percent(stage.busy)], ["Backpressure", percent(stage.blocked)],
      ["Rows in", whole(stage.rows_in)], stage.type === "sink" ? ["Written", whole(stage.written)] : ["Rows out", whole(stage.rows_out)],
      stage.stateful && ["State", `${whole(stage.state_rows)} rows, ${bytes(stage.state_bytes)}`],
      stage.type !== "sink" && ["Watermark", watermark(stage.watermark)],
      stage.hot_key && ["Dominant key", keyText(stage.hot_key)],
      ...Object.entries(stage.counters).map(([name, count]) => [name.replaceAll("_", " "), whole(count)])]),
    html("div", { class: "halves" }, series("Rows a second", "rows_per_second", rough), series("Lag", "lag_seconds", span)),
    html("div", {}, stage.partitions && [html("h4", {}, "Partitions furthest behind"), partitionTable(stage)],
      stage.latest_rows && [html("h4", {}, "Latest rows"), latestRows(stage, shows_data)]),
    html("h4", {}, "Instances"),
    table("Instances", ["Node", ["Rows in", "number"], ["Rows out", "number"], ["Held", "number"]],
      stage.instances.map((each) => [String(each.node), whole(each.rows_in), whole(each.rows_out), whole(each.state_rows)])));
}
