// The server reports levels and totals. A rate is the difference between two reports.

const PAUSE_MS = 500;
const PATIENCE_MS = 5000;
const POINTS = 60;
const CHART_HEIGHT = 20;

const byId = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const whole = (value) => Math.round(value).toLocaleString("en");

function duration(seconds) {
  if (seconds >= 1) return `${Number(seconds.toPrecision(3))} s`;
  if (seconds >= 1e-3) return `${Number((seconds * 1e3).toPrecision(3))} ms`;
  return `${whole(seconds * 1e6)} µs`;
}

class Interval {
  constructor(before, now) {
    this.before = before;
    this.now = now;
  }

  growth(read) {
    return Math.max(read(this.now) - read(this.before), 0);
  }

  rate(read) {
    return this.growth(read) / this.growth((state) => state.seconds) || 0;
  }
}

const requests = (state) => sum(state.http.counts);

function level(read, note = () => "") {
  return ({ now }) => ({ value: read(now), text: whole(read(now)), note: note(now) });
}

function counter(read) {
  return (interval) => {
    const value = interval.rate(read);
    return { value, text: `${whole(value)}/s`, note: `${whole(read(interval.now))} in all` };
  };
}

function latency(interval) {
  const count = interval.growth(requests);
  if (count === 0) return { value: 0, text: "–", note: "" };
  const mean = interval.growth((state) => state.http.seconds) / count;
  const { bounds } = interval.now.http;
  const upTo = (bucket) => interval.growth((state) => sum(state.http.counts.slice(0, bucket + 1)));
  const bound = bounds.find((_, bucket) => upTo(bucket) >= 0.99 * count);
  const p99 = bound === undefined ? `> ${duration(bounds.at(-1))}` : `≤ ${duration(bound)}`;
  return { value: mean, text: duration(mean), note: `p99 ${p99}` };
}

function load(interval, index) {
  return Math.min(
    interval.rate((state) => state.processors[index].cpu_seconds),
    1,
  );
}

function meanLoad(interval) {
  const loads = interval.now.processors.map((_, index) => load(interval, index));
  const value = sum(loads) / loads.length;
  return { value, text: `${whole(100 * value)}%`, note: "" };
}

class Tile {
  #history = [];

  constructor(id, title, measure) {
    this.measure = measure;
    this.element = byId("tile").content.firstElementChild.cloneNode(true);
    this.element.id = id;
    this.element.querySelector("h2").textContent = title;
    byId("tiles").append(this.element);
  }

  forget() {
    this.#history = [];
  }

  show(interval) {
    const { value, text, note } = this.measure(interval);
    this.#history = [...this.#history, value].slice(-POINTS);
    const peak = Math.max(...this.#history) || 1;
    const start = POINTS - this.#history.length;
    const points = this.#history.map((each, index) => `${start + index},${CHART_HEIGHT * (1 - each / peak)}`);
    this.element.querySelector("output").textContent = text;
    this.element.querySelector("small").textContent = note;
    this.element.querySelector("polyline").setAttribute("points", points.join(" "));
  }
}

const extraThreads = (state) => `${state.blocking_threads} for blocking calls`;

const tiles = [
  new Tile("requests", "Requests", counter(requests)),
  new Tile("latency", "Mean handler latency", latency),
  new Tile(
    "connections",
    "Connections",
    level((state) => state.http.connections),
  ),
  new Tile(
    "goroutines",
    "Goroutines",
    level((state) => state.goroutines),
  ),
  new Tile("load", "CPU of the Ps", meanLoad),
  new Tile(
    "threads",
    "Ms (threads)",
    level((state) => state.threads, extraThreads),
  ),
  new Tile(
    "steals",
    "Steals",
    counter((state) => state.steals),
  ),
  new Tile(
    "preemptions",
    "Preemptions",
    counter((state) => state.preemptions),
  ),
  new Tile(
    "handoffs",
    "Hand-offs of a blocked P",
    counter((state) => state.handoffs),
  ),
  new Tile(
    "blocking",
    "Blocking calls",
    counter((state) => state.blocking_calls),
  ),
  new Tile(
    "panics",
    "Panics",
    counter((state) => state.panics),
  ),
];

function bar(fraction) {
  return Object.assign(document.createElement("progress"), { value: fraction });
}

function fillTable(id, rows) {
  const body = byId(id);
  body.replaceChildren();
  for (const cells of rows) {
    const row = body.insertRow();
    for (const content of cells) row.insertCell().append(content);
  }
}

function showProcessors(interval) {
  const { now } = interval;
  const rows = now.processors.map(({ queued }, index) => {
    const rateOf = (name) => whole(interval.rate((state) => state.processors[index][name]));
    const share = load(interval, index);
    return [index, bar(share), `${whole(100 * share)}%`, queued, rateOf("runs"), rateOf("steals")];
  });
  fillTable("processors", rows);
  byId("queues").textContent =
    `Global queue: ${whole(now.global_queue)}. Preempted or deferred: ${whole(now.preempted_queue)}.`;
}

function showActivities({ activities }) {
  const total = sum(Object.values(activities));
  const name = (activity) => (activity === "runnable" ? "running, stalled or runnable" : activity);
  const rows = Object.entries(activities)
    .sort(([, a], [, b]) => b - a)
    .map(([activity, count]) => [name(activity), bar(count / total), whole(count)]);
  fillTable("activities", rows);
}

async function ask(path, options) {
  const response = await fetch(path, { cache: "no-store", ...options });
  if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
  return response;
}

function actionButton(label, index) {
  const button = Object.assign(document.createElement("button"), { textContent: label });
  button.addEventListener("click", async () => {
    button.disabled = true;
    try {
      await ask(`actions/${index}`, { method: "POST", headers: { "X-Dunlin-Action": "1" } });
      byId("outcome").textContent = `${label}: done`;
    } catch (error) {
      byId("outcome").textContent = `${label}: ${error.message}`;
    }
    button.disabled = false;
  });
  return button;
}

/** After a restart, or when another of several processes answers, the totals have nothing to do with the last. */
function continues(before, now) {
  const ranOn = ({ runs }, index) => runs >= before.processors[index]?.runs;
  return before?.pid === now.pid && now.processors.every(ranOn);
}

function startAfresh({ actions }) {
  for (const tile of tiles) tile.forget();
  byId("actions").replaceChildren(...actions.map(actionButton));
  byId("lab").hidden = actions.length === 0;
}

function show(before, now) {
  const isNew = !continues(before, now);
  if (isNew) startAfresh(now);
  const interval = new Interval(isNew ? now : before, now);
  showProcessors(interval);
  showActivities(now);
  for (const tile of tiles) tile.show(interval);
}

function setStatus(text, isStale) {
  if (byId("status").textContent !== text) byId("status").textContent = text;
  document.body.classList.toggle("stale", isStale);
}

for (let before = null; ; await new Promise((resolve) => setTimeout(resolve, PAUSE_MS))) {
  if (document.hidden) continue;
  try {
    const now = await (await ask("state", { signal: AbortSignal.timeout(PATIENCE_MS) })).json();
    show(before, now);
    before = now;
    setStatus(`live: process ${now.pid}, on ${now.poller}`, false);
  } catch (error) {
    setStatus(`no answer (${error.message}); trying again`, true);
  }
}
