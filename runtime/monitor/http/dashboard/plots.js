const [plotWidth, plotHeight] = [300, 48];

// A small plot of `values` over `times`, from zero up. A null is a gap in its line.
function plot(title, times, values, format) {
  const known = values.filter((value) => value !== null);
  const top = Math.max(0, ...known);
  const end = times.at(-1) ?? 0;
  const reach = Math.max(30, end - (times[0] ?? 0));
  const runs = [[]];
  values.forEach((value, index) => {
    if (value === null) return runs.push([]);
    const x = plotWidth * (1 - (end - times[index]) / reach);
    return runs.at(-1).push([x.toFixed(1), (plotHeight - 1 - (plotHeight - 4) * (value / (top || 1))).toFixed(1)]);
  });
  const lines = runs.filter((run) => run.length > 0);
  const peak = known.length > 0 ? `peak ${format(top)}` : "no figures yet";
  return html("div", { class: "plot" },
    svg("svg", { viewBox: `0 0 ${plotWidth} ${plotHeight}`, preserveAspectRatio: "none", role: "img", "aria-label": `${title} over the last ${span(reach)}: ${peak}` },
      svg("path", { class: "area", d: lines.map((run) => `M${run[0][0]},${plotHeight} L${run.join(" ")} V${plotHeight} Z`).join(" ") }),
      svg("path", { class: "trace", d: lines.map((run) => `M${run[0]} L${run.join(" ")}`).join(" ") })),
    html("small", { class: "amounts quiet" }, html("span", {}, html("span", { class: "wide" }, "last "), span(reach)), html("span", {}, peak)));
}

// One series from those of several stages. Where none has a figure, it has none.
function combined(history, indexes, field, combine) {
  return history.elapsed_seconds.map((time, point) => {
    const known = indexes.map((index) => history.stages[index]?.[field]?.[point] ?? null).filter((value) => value !== null);
    return known.length > 0 ? combine(known) : null;
  });
}

const delayBounds = [0, 0.1, 1, 10, 60, 600, 3600, 86400, Infinity];

// Rows by how far they trailed their partition, on a logarithmic scale.
function delayChart(delays) {
  const counts = delayBounds.map(() => 0);
  for (const { up_to_seconds, rows } of delays) counts[delayBounds.findIndex((bound) => up_to_seconds <= bound)] += rows;
  const tallest = Math.log1p(Math.max(1, ...counts));
  return html("div", { class: "delays" }, counts.map((count, index) => {
    const bound = delayBounds[index];
    const height = Math.max(1, Math.round((36 * Math.log1p(count)) / tallest));
    return html("div", {}, html("span", {}, count > 0 ? rough(count) : ""),
      svg("svg", { width: "100%", height, "aria-hidden": true }, svg("rect", { class: count > 0 ? "busy" : "track", width: "100%", height, rx: 2 })),
      html("span", { class: "quiet" }, bound === 0 ? "0" : bound === Infinity ? "more" : `≤${bound < 1 ? `${bound}s` : span(bound).replace(" min", "m").replace(" ", "")}`));
  }));
}
