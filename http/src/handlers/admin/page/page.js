// The server reports levels and totals. A rate is the difference between two reports.

import { ask, byId, duration, element, sum, whole } from "./common.js";
import { cpuOfRoutes, showIncidents } from "./requests.js";

const PAUSE_MS = 500;
const PATIENCE_MS = 5000;
const ROUTE_SECONDS = 10;
const POINTS = 60;
const CHART_HEIGHT = 20;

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
  return element("progress", { value: fraction });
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
  const rows = now.processors.map(({ name: label, queued }, index) => {
    const rateOf = (name) => whole(interval.rate((state) => state.processors[index][name]));
    const share = load(interval, index);
    return [label, bar(share), `${whole(100 * share)}%`, queued, rateOf("runs"), rateOf("steals")];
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

function showRoutes(interval) {
  const cpuOf = (route) =>
    sum([...cpuOfRoutes].filter(([name]) => name.endsWith(` ${route}`)).map(([, share]) => share));
  const growth = (route, name) => interval.growth((state) => state.routes[route]?.[name] ?? 0);
  // A route that spins may never have finished a request.
  const profiled = [...(cpuOfRoutes?.keys() ?? [])].flatMap((name) => name.match(/ (\/.*)/)?.[1] ?? []);
  const rows = [...new Set([...profiled, ...Object.keys(interval.now.routes)])]
    .sort((a, b) => growth(b, "seconds") - growth(a, "seconds") || a.localeCompare(b))
    .slice(0, 20)
    .map((route) => {
      const rate = (name) => interval.rate((state) => state.routes[route]?.[name] ?? 0).toFixed(1);
      const mean = (name) =>
        growth(route, "requests") ? duration(growth(route, name) / growth(route, "requests")) : "–";
      const cpu = cpuOfRoutes ? `${whole(100 * cpuOf(route))}%` : "–";
      return [route || "no route", rate("requests"), rate("errors"), mean("seconds"), mean("wait_seconds"), cpu];
    });
  fillTable("routes", rows);
}

/** Adds numbers, and the members of objects and arrays. Of anything else, it keeps the first. */
function add(first, second) {
  if (typeof first === "number") return first + (second ?? 0);
  if (Array.isArray(first)) return first.map((each, index) => add(each, second[index]));
  if (typeof first !== "object") return first ?? second;
  return Object.fromEntries(Object.keys({ ...first, ...second }).map((key) => [key, add(first[key], second?.[key])]));
}

/** All the worker processes as if they were one. */
function combine({ others, ...own }) {
  const processes = [own, ...others].sort((a, b) => a.pid - b.pid);
  const total = processes.map(({ processors, incidents, actions, ...figures }) => figures).reduce(add);
  return {
    ...total,
    processes,
    pid: processes.map(({ pid }) => pid).join(", "),
    seconds: own.seconds,
    actions: own.actions,
    http: { ...total.http, bounds: own.http.bounds },
    processors: processes.flatMap(({ pid, processors }) =>
      processors.map((each, index) => ({ ...each, name: others.length > 0 ? `${pid}: ${index}` : index })),
    ),
  };
}

function actionButton(label, index) {
  const button = element("button", {}, label);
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

/** After a restart, or when a worker has been replaced, the totals have nothing to do with the last. */
function continues(before, now) {
  const ranOn = ({ runs }, index) => runs >= before.processors[index]?.runs;
  return before?.pid === now.pid && now.processors.every(ranOn);
}

function startAfresh({ actions }) {
  for (const tile of tiles) tile.forget();
  byId("actions").replaceChildren(...actions.map(actionButton));
  byId("lab").hidden = actions.length === 0;
}

let recent = [];

function show(before, now) {
  const isNew = !continues(before, now);
  if (isNew) startAfresh(now);
  const interval = new Interval(isNew ? now : before, now);
  showProcessors(interval);
  showActivities(now);
  recent = [...recent.filter(({ seconds }) => !isNew && seconds > now.seconds - ROUTE_SECONDS), now];
  showRoutes(new Interval(recent[0], now));
  showIncidents(now.processes);
  if (document.activeElement !== byId("log-level")) byId("log-level").value = now.log_level;
  for (const tile of tiles) tile.show(interval);
}

function setStatus(text, isStale) {
  if (byId("status").textContent !== text) byId("status").textContent = text;
  document.body.classList.toggle("stale", isStale);
}

byId("log-level").addEventListener("change", ({ target }) =>
  ask("log-level", { method: "PUT", body: target.value }).catch((error) => setStatus(error.message, true)),
);

function describe({ processes, workers, pid, poller }) {
  if (workers === 1) return `live: process ${pid}, on ${poller}`;
  const silent = workers > processes.length ? `; ${workers - processes.length} did not answer` : "";
  return `live: ${processes.length} processes, on ${poller}${silent}`;
}

// Each worker's answer passes every other worker, so the page asks less often when there are many.
const pauseAfter = (state) => new Promise((resolve) => setTimeout(resolve, PAUSE_MS + (state?.workers ?? 1) ** 2));

for (let before = null; ; await pauseAfter(before)) {
  if (document.hidden) continue;
  try {
    const now = combine(await (await ask("state", { signal: AbortSignal.timeout(PATIENCE_MS) })).json());
    show(before, now);
    before = now;
    setStatus(describe(now), false);
  } catch (error) {
    setStatus(`no answer (${error.message}); trying again`, true);
  }
}
