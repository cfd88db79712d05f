"use strict";
// Draws /api/status once a second. Whatever comes from the job is set as text, never as markup.

const byId = (id) => document.getElementById(id);
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const whole = (count) => count.toLocaleString("en-US");
const rough = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }).format;
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS(byId("graph").namespaceURI, tag), attributes, children);

function scaled(value, units) {
  const [size, name] = units.findLast(([least]) => value >= least) ?? units[0];
  return `${Number((value / size).toFixed(value < 10 * size ? 1 : 0))} ${name}`;
}
const bytes = (count) => scaled(count, [[1, "B"], [2 ** 10, "KiB"], [2 ** 20, "MiB"], [2 ** 30, "GiB"]]);
const span = (seconds) => scaled(seconds, [[1e-3, "ms"], [1, "s"], [60, "min"], [3600, "h"], [86400, "d"]]);

function watermark(time) {
  if (time === null) return "none yet";
  return time === "end" ? "ended" : time.slice(0, 19).replace("T", " ");
}

function drawHeader({ job, phase, elapsed_seconds, diagnosis }) {
  document.title = `${job} – weir`;
  byId("job").textContent = job;
  byId("uptime").textContent = `for ${span(elapsed_seconds)}`;
  const well = ["flowing", "caught_up", "finished"].includes(diagnosis.cause);
  announce(phase, { running: "good", finished: "good", recovering: "warn", failed: "bad" }[phase] ?? "",
    diagnosis.text, well ? "good" : "warn");
}

function announce(phase, phaseTone, sentence, tone) {
  Object.assign(byId("phase"), { textContent: phase, className: `badge ${phaseTone}` });
  Object.assign(byId("diagnosis"), { textContent: sentence, className: tone });
}

function drawTiles({ stages, checkpoints, recoveries, last_failure }, sources) {
  const sinks = stages.filter((stage) => stage.type === "sink");
  const counter = (name) => sum(sources, (source) => source.counters[name] ?? 0);
  const tile = (title, value, detail, alarming) =>
    html("div", { class: alarming ? "card warn" : "card" },
      html("span", { class: "quiet" }, title), html("b", {}, value), html("small", {}, detail));
  const setAside = counter("late") + counter("bad");
  byId("tiles").replaceChildren(
    tile("Read", whole(counter("read")), `${rough(sum(sources, (each) => each.rows_out_per_second))} rows/s`),
    tile("Written", whole(sum(sinks, (each) => each.written)),
      `${rough(sum(sinks, (each) => each.rows_in_per_second))} rows/s`),
    tile("Set aside", whole(setAside), `${whole(counter("late"))} late, ${whole(counter("bad"))} bad`, setAside > 0),
    tile("State", bytes(sum(stages, (each) => each.state_bytes)), `${whole(sum(stages, (each) => each.state_rows))} rows`),
    tile("Checkpoints", whole(checkpoints.completed), checkpoints.completed === 0 ? "none in this run"
      : `last: ${span(checkpoints.latest_seconds)}, ${bytes(checkpoints.latest_bytes)}`),
    tile("Recoveries", whole(recoveries), clipped(last_failure ?? "no failures", 120), recoveries > 0));
}

const box = { width: 244, height: 104, gapX: 72, gapY: 18 };

// Each stage stands one column right of its inputs, and as near to their height as there is room.
function layOut(stages) {
  const places = [];
  const taken = new Map();
  for (const { inputs } of stages) {
    const column = Math.max(-1, ...inputs.map((input) => places[input].column)) + 1;
    const rows = taken.get(column) ?? [];
    let row = inputs.length === 0 ? 0 : sum(inputs, (input) => places[input].row) / inputs.length;
    while (rows.some((other) => Math.abs(other - row) < 1)) row += 0.5;
    taken.set(column, [...rows, row]);
    places.push({ column, row, x: 2 + column * (box.width + box.gapX), y: 2 + row * (box.height + box.gapY) });
  }
  return places;
}

function drawEdge(sender, from, to) {
  const [startX, startY, endY] = [from.x + box.width, from.y + box.height / 2, to.y + box.height / 2];
  const bend = to.x - box.gapX / 2;
  const state = sender.blocked >= 0.5 ? "held" : sender.rows_out_per_second > 0 ? "flowing" : "";
  return svg("path", {
    class: `edge ${state}`,
    d: `M${startX},${startY} H${to.x - box.gapX} C${bend},${startY} ${bend},${endY} ${to.x},${endY}`,
  });
}

function drawStage(stage, place, blamed) {
  const [left, right] = [12, box.width - 12];
  const line = (y, name, value) => [
    svg("text", { x: left, y, class: "quiet" }, name), svg("text", { x: right, y, class: "end" }, value)];
  const bar = (kind, start, share) =>
    svg("rect", { class: kind, x: left + start * (right - left), y: 90, width: share * (right - left), height: 5, rx: 2 });
  const rate = stage.type === "sink" ? stage.rows_in_per_second : stage.rows_out_per_second;
  const [amountName, amount] =
    stage.type === "source" ? ["read", whole(stage.counters.read ?? 0)]
    : stage.type === "sink" ? ["written", whole(stage.written)]
    : stage.stateful ? ["state", `${whole(stage.state_rows)} rows, ${bytes(stage.state_bytes)}`]
    : ["emitted", whole(stage.rows_out)];
  return svg("g", { transform: `translate(${place.x} ${place.y})` },
    svg("title", {}, `${stage.name}${stage.step ? ` (${stage.step})` : ""}: ${Math.round(stage.busy * 100)}% busy, ${Math.round(stage.blocked * 100)}% backpressure`),
    svg("rect", { class: blamed ? "stage warn" : "stage", width: box.width, height: box.height, rx: 8 }),
    svg("text", { x: left, y: 23, class: "name" }, clipped(stage.step ?? stage.name, 24)),
    ...line(44, `${stage.step ? clipped(stage.name.split("/")[0], 10) : stage.type} ×${stage.instances.length}`, `${rough(rate)} rows/s`),
    ...line(62, amountName, amount),
    ...(stage.type === "sink" ? line(80, "received", whole(stage.rows_in)) : line(80, "watermark", watermark(stage.watermark))),
    bar("track", 0, 1), bar("busy", 0, stage.busy), bar("blocked", stage.busy, Math.min(stage.blocked, 1 - stage.busy)));
}

function drawGraph({ stages, diagnosis }) {
  const places = layOut(stages);
  const edges = stages.flatMap((stage, index) =>
    stage.inputs.map((input) => drawEdge(stages[input], places[input], places[index])));
  const boxes = stages.map((stage, index) => drawStage(stage, places[index], stage.name === diagnosis.stage));
  const extent = (axis, size) => Math.max(0, ...places.map((place) => place[axis] + size + 2));
  filled(byId("graph"), { width: extent("x", box.width), height: extent("y", box.height) }, [])
    .replaceChildren(...edges, ...boxes);
}

const delayBounds = [0, 0.01, 0.1, 1, 10, 60, 600, 3600, 6 * 3600, 86400, Infinity];

function drawDelays(source) {
  const counts = delayBounds.map(() => 0);
  for (const { up_to_seconds, rows } of source.delays) {
    counts[delayBounds.findIndex((bound) => up_to_seconds <= bound)] += rows;
  }
  const [step, floor, tallest] = [64, 74, Math.log1p(Math.max(1, ...counts))];
  const bars = counts.flatMap((count, index) => {
    const [x, height, bound] = [(index + 0.5) * step, Math.max(1, (56 * Math.log1p(count)) / tallest), delayBounds[index]];
    return [
      svg("rect", { class: count > 0 ? "busy" : "track", x: x - 25, y: floor - height, width: 50, height, rx: 2 }),
      svg("text", { x, y: floor - height - 4, class: "middle" }, count > 0 ? rough(count) : ""),
      svg("text", { x, y: floor + 16, class: "middle quiet" }, bound === 0 ? "in order" : bound === Infinity ? "more" : `≤${span(bound)}`)];
  });
  return [
    html("h3", {}, source.name, html("span", { class: "quiet" }, `${whole(source.counters.late ?? 0)} late`)),
    svg("svg", { viewBox: `0 0 ${step * counts.length} ${floor + 22}` }, ...bars)];
}

function drawTable(id, titles, rows) {
  const line = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  byId(id).replaceChildren(line("th", titles), ...rows.map((cells) => line("td", cells)));
}

function drawPartitions(sources) {
  const rank = ({ watermark: time }) => (time === null ? -1e16 : time === "end" ? 1e16 : Date.parse(time));
  const partitions = sources.flatMap((source) => source.partitions.map((each) => ({ ...each, source: source.name })));
  drawTable("partitions", ["Source", "Partition", "State", "Watermark", "Silent for"],
    partitions.sort((one, other) => rank(one) - rank(other)).slice(0, 10).map((each) =>
      [each.source, each.name, each.state, watermark(each.watermark), each.silent_seconds < 1 ? "" : span(each.silent_seconds)]));
}

function draw(status) {
  const sources = status.stages.filter((stage) => stage.type === "source");
  drawHeader(status);
  drawTiles(status, sources);
  drawGraph(status);
  byId("lateness").replaceChildren(...sources.flatMap(drawDelays));
  drawPartitions(sources);
  drawTable("workers", ["Node", "Address", "State", "Rows"], status.workers.map((each) =>
    [each.node, each.address || "this process", each.connected ? "connected" : "lost", whole(each.rows)]));
}

async function refresh() {
  const status = await fetch("api/status").then((answer) => answer.json()).catch(() => null);
  setTimeout(refresh, 1000);
  document.body.classList.toggle("stale", status === null);
  if (status !== null) return draw(status);
  announce("unreachable", "bad", "The job does not answer, and may have ended. These are its last figures.", "bad");
}

refresh();
