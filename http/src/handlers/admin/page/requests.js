// Single requests, and the flame graph. Both lead to a line of the program's source.

import { ask, byId, duration, element, whole } from "./common.js";

function frameList(frames) {
  const line = (frame) =>
    element("li", { className: frame.is_own ? "own" : "" }, frame.function, " ", element("code", {}, frame.place));
  return element("ol", { className: "frames" }, ...frames.map(line));
}

function summaryOf(incident) {
  const request = incident.method ? `${incident.method} ${incident.path}` : incident.route || "not a request";
  const place = incident.frames.find((frame) => frame.is_own)?.place ?? "";
  const time = incident.method ? duration(incident.seconds) : "";
  return [element("b", {}, request), ` ${time} `, element("code", {}, place.split("/").at(-1))];
}

function detailsOf(incident) {
  const facts = [
    incident.what,
    incident.route && `route ${incident.route}`,
    incident.request_id && `request id ${incident.request_id}`,
    `process ${incident.pid}, goroutine ${incident.goroutine}`,
    `began at ${new Date(incident.began).toLocaleTimeString()}`,
  ];
  const stack = incident.frames.length > 0 ? frameList(incident.frames) : element("p", {}, "No stack was taken.");
  return [element("p", {}, facts.filter(Boolean).join("; ")), stack];
}

/** An entry that is open stays as it is, so that it can be read and copied, even after its request has ended. */
function showList(list, incidents) {
  const wanted = new Map(incidents.map((each) => [`${each.pid} ${each.key}`, each]));
  const shown = new Map([...list.children].map((entry) => [entry.dataset.key, entry]));
  for (const [key, entry] of shown) {
    if (!wanted.has(key) && !entry.open) entry.remove();
  }
  let place = list.firstElementChild;
  for (const [key, incident] of wanted) {
    const entry = shown.get(key) ?? element("details", {}, element("summary"), element("div"));
    entry.dataset.key = key;
    if (shown.has(key)) place = entry.nextElementSibling;
    else list.insertBefore(entry, place);
    if (entry.open) continue;
    // A thread that is short of CPU may not give its stack in time.
    if (incident.frames.length === 0) incident.frames = entry.frames ?? [];
    entry.frames = incident.frames;
    entry.firstChild.replaceChildren(...summaryOf(incident));
    entry.lastChild.replaceChildren(...detailsOf(incident));
  }
}

export function showIncidents(processes) {
  const all = processes.flatMap(({ pid, incidents }) => incidents.map((each) => ({ pid, ...each })));
  const first = (kinds, order) =>
    all
      .filter((each) => kinds.includes(each.kind))
      .sort(order)
      .slice(0, 20);
  const longest = (a, b) => b.seconds - a.seconds;
  showList(byId("in-flight"), first(["in flight"], longest));
  showList(byId("slowest"), first(["slow"], longest));
  showList(
    byId("troubles"),
    first(["panic", "stall"], (a, b) => b.began - a.began),
  );
}

/** By route, the share of one CPU that it had in the last CPU profile. It is null until there has been one. */
export let cpuOfRoutes = null;

function treeOf(stacks) {
  const root = { function: "all", place: "", seconds: 0, children: new Map() };
  for (const { route, reason, seconds, frames } of stacks) {
    const path = [{ function: route || "outside any route", place: "" }, ...frames.toReversed()];
    if (reason) path.push({ function: `[${reason}]`, place: "" });
    root.seconds += seconds;
    let node = root;
    for (const frame of path) {
      const key = `${frame.function} ${frame.place}`;
      if (!node.children.has(key)) node.children.set(key, { ...frame, seconds: 0, children: new Map() });
      node = node.children.get(key);
      node.seconds += seconds;
    }
  }
  return root;
}

function drawNode(node, parent, top, root) {
  const share = `${duration(node.seconds)}, ${whole((100 * node.seconds) / root.seconds)}%`;
  const label = node.is_own ? `${node.place.split("/").at(-1)} ${node.function}` : node.function;
  const bar = element("button", { className: node.is_own ? "own" : "", title: `${label} (${share})` }, label);
  bar.addEventListener("click", () => {
    drawFlame(node === top ? root : node, root);
    byId("flame-note").textContent = `${node.function} ${node.place} (${share})`;
    byId("flame").querySelector("button").focus();
  });
  const children = [...node.children.values()]
    .filter((child) => child.seconds >= top.seconds / 500)
    .sort((a, b) => b.seconds - a.seconds)
    .map((child) => drawNode(child, node, top, root));
  const box = element("div", { className: "node" }, bar, element("div", { className: "children" }, ...children));
  box.style.width = `${(100 * node.seconds) / parent.seconds}%`;
  return box;
}

function drawFlame(top, root) {
  byId("flame").replaceChildren(drawNode(top, top, top, root));
}

async function takeProfile(kind) {
  byId("flame").replaceChildren();
  byId("flame-note").textContent = "Measuring for 3 seconds…";
  const { seconds, stacks } = await (await ask(`flame/${kind}?seconds=3`)).json();
  // Servers and pools wait all the time, and would hide the requests.
  const root = treeOf(kind === "block" ? stacks.filter(({ route }) => route && !route.includes("/flame/")) : stacks);
  if (kind === "cpu") {
    cpuOfRoutes = new Map([...root.children.values()].map((route) => [route.function, route.seconds / seconds]));
  }
  const advice = "Callers are above. Choose a bar to see its line and to enlarge it, and the top bar to go back.";
  byId("flame-note").textContent = root.seconds > 0 ? advice : "Nothing was seen.";
  if (root.seconds > 0) drawFlame(root, root);
}

for (const kind of ["cpu", "block"]) {
  byId(`profile-${kind}`).addEventListener("click", () =>
    takeProfile(kind).catch((error) => {
      byId("flame-note").textContent = error.message;
    }),
  );
}
