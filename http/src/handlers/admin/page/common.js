export const byId = (id) => document.getElementById(id);
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const whole = (value) => Math.round(value).toLocaleString("en");

export function duration(seconds) {
  if (seconds >= 1) return `${Number(seconds.toPrecision(3))} s`;
  if (seconds >= 1e-3) return `${Number((seconds * 1e3).toPrecision(3))} ms`;
  return `${whole(seconds * 1e6)} µs`;
}

/** A child that is a string becomes text, and never markup. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export async function ask(path, options) {
  const response = await fetch(path, { cache: "no-store", ...options });
  if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
  return response;
}
