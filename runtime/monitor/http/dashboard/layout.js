// Lays a graph out in layers. An edge that skips a layer gets a lane of its own there, and edges
// bend only between layers, so none ever passes behind a stage. Positions are *along* the flow and
// *across* it, since it may run down the page or to the right.

const laneSize = 6;
const spacing = 8;

// Each stage goes below its inputs, in the first layer that has fewer than `capacity`.
function assignLayers(inputsOf, readersOf, capacity) {
  const layerOf = [];
  const counts = [];
  const put = (stage, layer) => {
    layerOf[stage] = layer;
    counts[layer] = (counts[layer] ?? 0) + 1;
  };
  inputsOf.forEach((inputs, stage) => {
    let layer = Math.max(-1, ...inputs.map((input) => layerOf[input])) + 1;
    while (counts[layer] >= capacity) layer += 1;
    put(stage, layer);
  });
  // A source moves up to its first reader, which spares lanes.
  inputsOf.forEach((inputs, stage) => {
    if (inputs.length > 0 || readersOf[stage].length === 0) return;
    let layer = Math.min(...readersOf[stage].map((reader) => layerOf[reader])) - 1;
    while (layer > layerOf[stage] && counts[layer] >= capacity) layer -= 1;
    counts[layerOf[stage]] -= 1;
    put(stage, layer);
  });
  return layerOf;
}

// Sorts each layer by where its neighbours are, forwards and backwards, which undoes most crossings.
function untangle(layers) {
  const number = (layer) => layer.forEach((item, index) => { item.rank = (index + 0.5) / layer.length; });
  layers.forEach(number);
  for (const side of ["before", "after", "before", "after", "before"]) {
    for (const layer of side === "before" ? layers : [...layers].reverse()) {
      for (const item of layer) item.pull = item[side].length > 0 ? sum(item[side], (other) => other.rank) / item[side].length : item.rank;
      number(layer.sort((one, other) => one.pull - other.pull));
    }
  }
}

// `tracks[stage]` is its box, and then its lane in each layer up to its last reader's.
function arrange(inputsOf, capacity) {
  const readersOf = inputsOf.map(() => []);
  inputsOf.forEach((inputs, stage) => inputs.forEach((input) => readersOf[input].push(stage)));
  const layerOf = assignLayers(inputsOf, readersOf, capacity);
  const layers = Array.from({ length: Math.max(-1, ...layerOf) + 1 }, () => []);
  const link = (from, to) => {
    from.after.push(to);
    to.before.push(from);
  };
  const tracks = inputsOf.map((inputs, stage) => {
    const end = Math.max(layerOf[stage] + 1, ...readersOf[stage].map((reader) => layerOf[reader]));
    const track = [];
    for (let layer = layerOf[stage]; layer < end; layer += 1) {
      const item = { stage, layer, isLane: track.length > 0, before: [], after: [] };
      if (item.isLane) link(track.at(-1), item);
      track.push(item);
      layers[layer].push(item);
    }
    return track;
  });
  inputsOf.forEach((inputs, stage) => inputs.forEach((input) =>
    link(tracks[input][layerOf[stage] - layerOf[input] - 1], tracks[stage][0])));
  untangle(layers);
  return { layers, tracks, readersOf };
}

// The greatest size of a box at which every layer fits into `room`.
function boxSizeFor({ layers }, room) {
  return Math.min(...layers.map((layer) => {
    const lanes = layer.filter((item) => item.isLane).length;
    return (room - lanes * laneSize - (layer.length - 1) * spacing) / (layer.length - lanes);
  }));
}

// Moves items as near to their wishes as their order and sizes allow, by pooling those that collide.
function settle(layer, wishes, room) {
  let packed = 0;
  const offsets = layer.map((item) => (packed += item.size + spacing) - item.size / 2 - spacing);
  const pools = [];
  layer.forEach((item, index) => {
    const pool = { total: wishes[index] - offsets[index], count: 1 };
    while (pools.length > 0 && pools.at(-1).total / pools.at(-1).count > pool.total / pool.count) {
      const { total, count } = pools.pop();
      Object.assign(pool, { total: pool.total + total, count: pool.count + count });
    }
    pools.push(pool);
  });
  const shifts = pools.flatMap(({ total, count }) => Array(count).fill(Math.max(0, Math.min(total / count, room - packed + spacing))));
  layer.forEach((item, index) => { item.across = Math.round(offsets[index] + shifts[index]); });
}

// Gives each item, which has a `size`, the middle `across`. Returns the breadth that they take.
function spread({ layers }, mostRoom) {
  const room = Math.max(mostRoom, ...layers.map((layer) => sum(layer, (item) => item.size + spacing) - spacing));
  for (const layer of layers) settle(layer, layer.map(() => room / 2), room);
  for (const side of ["before", "after", "before", "after", "before"]) {
    for (const layer of side === "before" ? layers : [...layers].reverse()) {
      const wish = (item) => (item[side].length > 0 ? sum(item[side], (other) => other.across) / item[side].length : item.across);
      settle(layer, layer.map(wish), room);
    }
  }
  const items = layers.flat();
  const start = Math.min(...items.map((item) => item.across - item.size / 2));
  for (const item of items) item.across -= start;
  return Math.max(...items.map((item) => item.across + item.size / 2));
}
