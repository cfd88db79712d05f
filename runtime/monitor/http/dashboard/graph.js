// Stages are buttons, so that their names wrap as text does; the edges are drawn behind them.

const [narrowestBox, widestBox] = [150, 250];
const [gapRightwards, gapDownwards] = [44, 34];

let stages = [];
let arrangement = null;
let current = 0;

// The steps of a view all start with its name, so what tells them apart stands out from that.
function partedName(name) {
  const [, owner, step, fingerprint = "", part] = /^([^/]*\/)?([^#]*)(#[^/]*)?(.*)$/s.exec(name);
  return [owner && html("span", { class: "owner" }, breakable(owner)), html("wbr", {}), breakable(step),
    html("wbr", {}), html("span", { class: "owner" }, fingerprint), html("wbr", {}), part];
}

function drawNode(stage, index, diagnoses) {
  const blame = blameFor(diagnoses, index);
  const amount = stage.type === "source" ? `${whole(stage.counters.read ?? 0)} read`
    : stage.type === "sink" ? `${whole(stage.written)} written`
    : stage.stateful ? `${whole(stage.state_rows)} held` : "";
  return html("button", { class: `node ${blame?.level ?? ""}`, "data-stage": index, tabindex: index === current ? 0 : -1, "aria-haspopup": "dialog" },
    html("b", { class: "name" }, partedName(stage.name)),
    html("span", { class: "step quiet" }, stage.step ?? stage.type),
    html("span", { class: "amounts" }, html("span", { class: "rate" }, rate(stage.rows_per_second)), html("span", { class: "quiet" }, amount)),
    loadBar(stage),
    blame && html("span", { class: "flag" }, blame.titles),
    stage.hot_key && html("span", { class: "key" }, keyText(stage.hot_key)));
}

// To the right if all layers fit side by side. Otherwise down, with as many abreast as fit.
function chooseArrangement(room) {
  const inputsOf = stages.map((stage) => stage.inputs);
  const free = arrange(inputsOf, Infinity);
  const abreast = (room + gapRightwards) / free.layers.length - gapRightwards;
  if (abreast >= narrowestBox + 10) return { ...free, rightwards: true, width: Math.floor(Math.min(abreast, widestBox)) };
  for (let capacity = Math.floor(room / narrowestBox); ; capacity -= 1) {
    const tried = arrange(inputsOf, Math.max(1, capacity));
    const width = Math.floor(Math.min(boxSizeFor(tried, room), widestBox));
    if (width >= narrowestBox || capacity <= 1) return { ...tried, rightwards: false, width: Math.max(width, narrowestBox) };
  }
}

function placeNodes(nodes, room) {
  const { layers, rightwards, width } = arrangement;
  for (const node of nodes) node.style.width = `${width}px`;
  const heights = nodes.map((node) => node.offsetHeight);
  let along = 0;
  for (const layer of layers) {
    for (const item of layer) {
      const [size, length] = item.isLane ? [laneSize, 0] : rightwards ? [heights[item.stage] + 6, width] : [width, heights[item.stage]];
      Object.assign(item, { size, length, along });
    }
    along += Math.max(0, ...layer.map((item) => item.length));
    for (const item of layer) item.end = along;
    // Edges that fan out need a longer gap to be told apart.
    const fan = layer.reduce((count, item) => count + item.after.length, 0);
    if (layer !== layers.at(-1)) along += rightwards ? gapRightwards : gapDownwards + Math.min(30, 3 * fan);
  }
  const breadth = spread(arrangement, rightwards ? 0 : room);
  const [right, bottom] = rightwards ? [along, breadth] : [breadth, along];
  Object.assign(byId("graph").style, { width: `${right}px`, height: `${bottom}px` });
  arrangement.tracks.forEach(([box], index) => {
    const [left, top] = rightwards ? [box.along, box.across - heights[index] / 2] : [box.across - width / 2, box.along];
    Object.assign(nodes[index].style, { left: `${left}px`, top: `${top}px` });
  });
}

function drawEdgesInto(stage, index) {
  const point = (along, across) => (arrangement.rightwards ? `${along},${across}` : `${across},${along}`);
  const [target] = arrangement.tracks[index];
  const routes = stage.inputs.map((input, place) => ({ input, place, items: arrangement.tracks[input].filter((item) => item.layer < target.layer) }));
  routes.sort((one, other) => one.items.at(-1).across - other.items.at(-1).across);
  const pitch = Math.min(18, (target.size - 24) / routes.length);
  return routes.map(({ input, place, items }, order) => {
    const entry = { along: target.along - 6, across: target.across + (order - (routes.length - 1) / 2) * pitch };
    const legs = items.map((item, leg) => {
      const next = items[leg + 1] ?? entry;
      const middle = (item.end + next.along) / 2;
      return `L${point(item.end, item.across)} C${point(middle, item.across)} ${point(middle, next.across)} ${point(next.along, next.across)}`;
    });
    const sender = stages[input];
    const state = sender.blocked >= 0.5 ? "held" : sender.rows_out_per_second > 0 ? "flowing" : "";
    const isAside = /\.(late|bad)$/.test(stage.reads[place]);
    return svg("g", { class: `edge ${isAside ? "aside" : state}`, "data-from": input, "data-to": index },
      svg("path", { class: "line", d: `M${point(items[0].along + items[0].length, items[0].across)} ${legs.join(" ")}` }),
      svg("polygon", { points: `${point(entry.along - 1, entry.across - 4)} ${point(target.along, entry.across)} ${point(entry.along - 1, entry.across + 4)}` }));
  });
}

// Brings out the edges of the stage under the pointer, or else of the one with the focus.
function highlight() {
  const stage = (document.querySelector(".node:hover") ?? document.querySelector(".node:focus-visible"))?.dataset.stage;
  for (const edge of byId("edges").children) {
    edge.classList.toggle("faint", stage !== undefined && edge.dataset.from !== stage && edge.dataset.to !== stage);
  }
}

function drawGraph(status) {
  ({ stages } = status);
  if (current >= stages.length) current = 0;
  show("nodes", stages.map((stage, index) => drawNode(stage, index, status.diagnoses)));
  if (stages.length === 0) return show("edges");
  const room = byId("graph-frame").clientWidth - 12;
  const shape = JSON.stringify([room, stages.map((stage) => stage.inputs)]);
  if (arrangement?.shape !== shape) arrangement = { ...chooseArrangement(room), shape };
  placeNodes([...byId("nodes").children], room);
  show("edges", stages.map(drawEdgesInto));
  highlight();
}

// Along the flow the keys follow edges. Across it they go through all stages, layer by layer.
function stageAfter(key) {
  const order = arrangement.layers.flat().filter((item) => !item.isLane).map((item) => item.stage);
  const distance = (stage) => Math.abs(arrangement.tracks[stage][0].across - arrangement.tracks[current][0].across);
  const nearest = (choices) => [...choices].sort((one, other) => distance(one) - distance(other))[0] ?? current;
  const [back, on, previous, next] = arrangement.rightwards ? ["Left", "Right", "Up", "Down"] : ["Up", "Down", "Left", "Right"];
  return {
    [`Arrow${back}`]: nearest(stages[current].inputs),
    [`Arrow${on}`]: nearest(arrangement.readersOf[current]),
    [`Arrow${previous}`]: order[order.indexOf(current) - 1] ?? current,
    [`Arrow${next}`]: order[order.indexOf(current) + 1] ?? current,
    Home: order[0],
    End: order.at(-1),
  }[key];
}

byId("nodes").addEventListener("keydown", (event) => {
  const next = event.altKey || event.ctrlKey || event.metaKey ? undefined : stageAfter(event.key);
  if (next === undefined) return;
  event.preventDefault();
  byId("nodes").children[next].focus();
});
byId("nodes").addEventListener("focusin", ({ target }) => {
  byId("nodes").children[current].tabIndex = -1;
  current = Number(target.dataset.stage);
  target.tabIndex = 0;
});
for (const type of ["focusin", "focusout", "mouseover", "mouseout"]) byId("nodes").addEventListener(type, highlight);
