// Numbers and names as people read them. What is unknown is a dash.

/** @param {number | null} bytes */
export function size(bytes) {
  if (bytes === null) return "–";
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${round(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number | null} seconds */
export function duration(seconds) {
  if (seconds === null) return "–";
  if (seconds > 0 && seconds < 1) return `${round(seconds * 1000)} ms`;
  if (seconds < 120) return `${round(seconds)} s`;
  return seconds < 7200 ? `${round(seconds / 60)} min` : `${round(seconds / 3600)} h`;
}

/** @param {number} value */
function round(value) {
  return value >= 100 ? Math.round(value) : Number(value.toPrecision(3));
}

/** @param {number} value */
export function count(value) {
  return value.toLocaleString("en-US");
}

/** @param {number | null} share */
export function percent(share, digits = 0) {
  return share === null ? "–" : `${(100 * share).toFixed(digits)}%`;
}

/**
 * Drops the package from a class's or method's name.
 * @param {string} name
 */
export function shortName(name) {
  return name.replace(/\b(?:[a-z_][a-z0-9_]*\.)+(?=[A-Z])/, "");
}

/**
 * A hue that is the same for the same name.
 * @param {string} name
 */
export function hue(name) {
  return [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 3607, 7) % 360;
}
