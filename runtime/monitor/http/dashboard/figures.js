// Numbers as people read them.

const sum = (items, value = (item) => item) => items.reduce((total, item) => total + value(item), 0);
const whole = (count) => count.toLocaleString("en-US");
const percent = (share) => `${Math.round(share * 100)}%`;

function rough(count) {
  const [size, suffix] = [[1e9, "G"], [1e6, "M"], [1e3, "k"]].find(([least]) => count >= least * 0.9995) ?? [1, ""];
  return (count / size).toFixed(suffix || (count > 0 && count < 1) ? 1 : 0) + suffix;
}

// A stage has no rate while it is in a step that is longer than any before.
const rate = (perSecond) => `${perSecond === null ? "?" : rough(perSecond)} rows/s`;

function scaled(value, units) {
  const [size, name] = units.findLast(([least]) => value >= least) ?? units[0];
  return `${Number((value / size).toFixed(value < 10 * size ? 1 : 0))} ${name}`;
}
const bytes = (count) => scaled(count, [[1, "B"], [2 ** 10, "KiB"], [2 ** 20, "MiB"], [2 ** 30, "GiB"], [2 ** 40, "TiB"]]);
const span = (seconds) =>
  scaled(seconds, [[1e-3, "ms"], [1, "s"], [60, "min"], [3600, "h"], [86400, "d"], [365.25 * 86400, "years"]]);
const ago = (seconds) => (seconds < 1 ? "now" : `${span(Math.floor(seconds))} ago`);

function watermark(time) {
  if (time === null) return "none yet";
  return time === "end" ? "ended" : time.slice(0, 19).replace("T", " ");
}
