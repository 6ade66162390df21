const MOST_SHOWN = 65536;
const USUAL_EVENT_COUNT = 10; // what /events sends when it is given no n
const UPGRADE_REQUIRED = 426;
const CLOSED_NORMALLY = 1000;
const CLOSED_WITHOUT_A_FRAME = 1006;

const ROUTES = [
  { path: "/plaintext", about: "The least that a handler can do." },
  { path: "/json", about: "The same, serialized for each request." },
  { path: "/hello/world", about: "A parameter in the path." },
  { path: "/query?a=1&a=2&b=caf%C3%A9", about: "The query, decoded." },
  { path: "/echo", method: "POST", body: "Is anybody there?", about: "The request's body comes back." },
  { path: "/upload", method: "POST", files: true, about: "Files are hashed as they stream in, and not kept." },
  { path: "/sleep?ms=500", about: "The goroutine parks, and holds no thread." },
  { path: "/sleep?ms=500&timeout_ms=100", about: "The deadline of its context cuts the wait short: 504." },
  { path: "/ws", method: "WS", body: "Is anybody there?", about: "A WebSocket, which echoes each message." },
  { path: "/events?n=10", method: "SSE", about: "Server-sent events, shown as they come." },
  { path: "/ws?topic=news", method: "WS", about: "A WebSocket that gets what is published to a topic." },
  { path: "/events?topic=news", method: "SSE", about: "The same topic, as server-sent events." },
  { path: "/topics/news", method: "POST", body: "It is raining.", about: "Publishes to the topic's subscribers." },
  { path: "/topics/news", about: "How many subscribers the topic has in this process." },
  { path: "/healthz", about: "Whether the server is alive." },
  { path: "/readyz", about: "Whether it wants requests: 503 once it is draining." },
  { path: "/static/", needs: "static", about: "The files under --static." },
  { path: "/panic", needs: "lab", about: "The handler throws: one 500, and the server goes on." },
  { path: "/spin?ms=2000", needs: "lab", about: "It computes without a pause, and is preempted." },
  { path: "/block?ms=2000", needs: "lab", about: "A blocking call, declared: it gets an extra thread." },
  { path: "/stall?ms=2000", needs: "lab", about: "A blocking call, undeclared: its P goes to another thread." },
  { path: "/jobs?panic=1", method: "POST", needs: "lab", about: "A job throws, and its worker pool recovers." },
];

/** One press of a card's button. Once it is stopped or replaced, it can no longer write to the card. */
class Exchange {
  #form;
  #aborter = new AbortController();
  #start = performance.now();
  /** Set while a WebSocket is open. */
  socket;

  constructor(form, url) {
    this.#form = form;
    this.url = url;
    this.signal = this.#aborter.signal;
    this.#show("");
    this.#report("waiting", "Waiting for an answer…");
  }

  get elapsed() {
    return `${(performance.now() - this.#start).toFixed(1)} ms`;
  }

  /** The server has accepted a stream, which lasts until one side ends it. */
  opened(status) {
    this.#form.elements.stop.hidden = false;
    this.#report("open", `${status}, listening…`);
  }

  append(text) {
    if (this.signal.aborted) return;
    const shown = this.#form.querySelector("samp");
    const isFollowing = shown.scrollHeight - shown.scrollTop - shown.clientHeight < 2;
    this.#show(`${shown.textContent}${text}`.slice(-MOST_SHOWN));
    if (isFollowing) shown.scrollTop = shown.scrollHeight;
  }

  /** The state is "ok", "failed" or "stopped". Without a text, what has been received stays. */
  end(state, summary, text) {
    if (this.signal.aborted) return;
    if (text !== undefined) this.#show(text);
    this.#report(state, summary);
    this.socket = undefined;
    this.#aborter.abort();
  }

  #show(text) {
    const shown = this.#form.querySelector("samp");
    shown.textContent = text;
    // Not every browser lets the keyboard reach a box that scrolls.
    if (shown.scrollHeight > shown.clientHeight) shown.tabIndex = 0;
    else shown.removeAttribute("tabindex");
  }

  #report(state, summary) {
    if (this.signal.aborted) return;
    this.#form.dataset.state = state;
    this.#form.querySelector("output").textContent = summary;
    // A button that is really disabled gives up the keyboard's focus.
    this.#form.elements.stop.setAttribute("aria-disabled", state !== "waiting" && state !== "open");
  }
}

function bodyOf({ body, files }) {
  if (!files) return body?.value;
  const parts = new FormData();
  for (const file of files.files) parts.append("file", file);
  return parts;
}

function statusOf(response) {
  return `${response.status} ${response.statusText}`.trim();
}

async function* textOf(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  while (reader) {
    const { value, done } = await reader.read();
    if (done) return;
    yield value;
  }
}

/** The start of the body: a static file may be of any size. */
async function preview(response) {
  let text = "";
  for await (const piece of textOf(response)) {
    text += piece;
    if (text.length > MOST_SHOWN) return `${text.slice(0, MOST_SHOWN)}…`;
  }
  return text;
}

/** The data of each event. EventSource would not tell the status of a refusal, its body, or how a stream ended. */
async function* eventsOf(response) {
  let unfinished = "";
  let data = [];
  for await (const piece of textOf(response)) {
    const lines = `${unfinished}${piece}`.split("\n"); // dunlin ends no line with a carriage return
    unfinished = lines.pop();
    for (const line of lines) {
      if (line.startsWith("data:")) data.push(line.replace(/^data: ?/, ""));
      if (line === "" && data.length > 0) {
        yield data.join("\n");
        data = [];
      }
    }
  }
}

/** A server that drains ends its streams cleanly, so only the count shows whether a stream was whole. */
function eventsDue({ searchParams }) {
  return searchParams.has("topic") ? Infinity : Number(searchParams.get("n") ?? USUAL_EVENT_COUNT);
}

async function showEvents(exchange, response) {
  exchange.opened(statusOf(response));
  let count = 0;
  const cut = (why) =>
    exchange.end("failed", `The stream was cut after ${count} event${count === 1 ? "" : "s"}: ${why}`);
  try {
    for await (const data of eventsOf(response)) {
      count += 1;
      exchange.append(`${data}\n`);
    }
  } catch (error) {
    cut(`the connection was lost (${error.message})`);
    return;
  }
  if (count < eventsDue(exchange.url)) cut("the server ended it, as it does when it shuts down");
  else exchange.end("ok", `${statusOf(response)}, in ${exchange.elapsed}`);
}

async function showBody(exchange, response) {
  try {
    const text = await preview(response);
    exchange.end(response.ok ? "ok" : "failed", `${statusOf(response)}, in ${exchange.elapsed}`, text);
  } catch (error) {
    exchange.end("failed", `The answer was cut: the connection was lost (${error.message})`);
  }
}

function request({ url, signal }, options) {
  return fetch(url, { ...options, signal, cache: "no-store" });
}

async function ask(exchange, fields, method) {
  const wantsEvents = method === "SSE";
  const response = await request(exchange, wantsEvents ? {} : { method, body: bodyOf(fields) });
  if (response.headers.get("Content-Type")?.startsWith("text/event-stream")) await showEvents(exchange, response);
  else if (wantsEvents && response.ok) exchange.end("failed", `Not an event stream: ${statusOf(response)}`);
  else await showBody(exchange, response);
}

/** A browser tells a script nothing of a handshake that failed, so this puts the same target in a plain request. */
async function explainRefusal(exchange) {
  const response = await request(exchange);
  if (response.ok) {
    exchange.end("failed", `Not a WebSocket: ${statusOf(response)}`);
  } else if (response.status === UPGRADE_REQUIRED) {
    const advice = "The route takes WebSockets. A proxy may have dropped the Upgrade header, or changed Host.";
    exchange.end("failed", "The handshake failed", advice);
  } else {
    await showBody(exchange, response);
  }
}

async function talk(exchange, fields) {
  const socket = new WebSocket(exchange.url.href.replace(/^http/, "ws"));
  const greeting = fields.body?.value;
  exchange.signal.addEventListener("abort", () => socket.close(CLOSED_NORMALLY));
  socket.addEventListener("message", ({ data }) => exchange.append(`${data}\n`));
  socket.addEventListener("open", () => {
    exchange.socket = socket;
    exchange.opened("101 Switching Protocols");
    if (greeting !== undefined) socket.send(greeting);
  });

  const { code, reason } = await new Promise((resolve) => socket.addEventListener("close", resolve));
  if (exchange.signal.aborted) return;
  if (!exchange.socket) {
    await explainRefusal(exchange);
  } else if (code === CLOSED_WITHOUT_A_FRAME) {
    exchange.end("failed", `The WebSocket was cut: the connection was lost (code ${code})`);
  } else {
    const summary = `The server closed the WebSocket with code ${code}${reason && `: ${reason}`}`;
    exchange.end(code === CLOSED_NORMALLY ? "ok" : "failed", summary);
  }
}

function targetOf(fields) {
  const url = new URL(`./${fields.path.value.trim().replace(/^\//, "")}`, location.href);
  url.hash = ""; // it is never sent, and a WebSocket refuses to have one
  return url;
}

function handlePresses(form, method) {
  const fields = form.elements;
  let exchange;
  const stop = () => exchange?.end("stopped", `Stopped after ${exchange.elapsed}`);
  fields.stop.addEventListener("click", stop);
  window.addEventListener("pagehide", stop); // a page that is kept for the Back button keeps its requests

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const url = targetOf(fields);
    if (fields.body && exchange?.socket?.readyState === WebSocket.OPEN && exchange.url.href === url.href) {
      exchange.socket.send(fields.body.value);
      return;
    }
    stop();
    const started = new Exchange(form, url);
    exchange = started;
    (method === "WS" ? talk : ask)(started, fields, method).catch((error) => {
      started.end("failed", `No answer: the server could not be reached, or hung up (${error.message})`);
    });
  });
}

function formFor({ path, about, method = "GET", body, files, needs }, enabled) {
  const form = document.querySelector("template").content.firstElementChild.cloneNode(true);
  const find = (selector) => form.querySelector(selector);
  const isOff = needs !== undefined && !enabled[needs];
  const isStream = method === "WS" || method === "SSE";
  form.setAttribute("aria-label", `${method} ${path}`);
  find("p").textContent = isOff ? `${about} It needs --${needs}.` : about;
  find("b").textContent = method;
  find("[type=submit]").disabled = isOff;
  if (isStream && !body) find("[type=submit]").textContent = "Listen";
  form.elements.stop.hidden = !isStream;
  form.elements.path.defaultValue = path;
  form.elements.body.defaultValue = body;
  if (!body) find("[name=body]").remove();
  if (!files) find("[name=files]").remove();
  handlePresses(form, method);
  return form;
}

const enabled = await (await fetch("page.json")).json();
document.querySelector("main").append(...ROUTES.map((route) => formFor(route, enabled)));
