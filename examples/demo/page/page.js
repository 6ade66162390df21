const MOST_SHOWN = 65536;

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
  { path: "/healthz", about: "Whether the server is alive." },
  { path: "/readyz", about: "Whether it wants requests: 503 once it is draining." },
  { path: "/static/", needs: "static", about: "The files under --static." },
  { path: "/panic", needs: "lab", about: "The handler throws: one 500, and the server goes on." },
  { path: "/spin?ms=2000", needs: "lab", about: "It computes without a pause, and is preempted." },
  { path: "/block?ms=2000", needs: "lab", about: "A blocking call, declared: it gets an extra thread." },
  { path: "/stall?ms=2000", needs: "lab", about: "A blocking call, undeclared: its P goes to another thread." },
  { path: "/jobs?panic=1", method: "POST", needs: "lab", about: "A job throws, and its worker pool recovers." },
];

function bodyOf({ body, files }) {
  if (!files) return body?.value;
  const parts = new FormData();
  for (const file of files.files) parts.append("file", file);
  return parts;
}

/** The start of the body: a static file may be of any size. */
async function preview(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  while (reader && text.length <= MOST_SHOWN) {
    const { value, done } = await reader.read();
    if (done) return text;
    text += value;
  }
  await reader?.cancel();
  return text && `${text.slice(0, MOST_SHOWN)}…`;
}

async function ask(url, fields, method) {
  const response = await fetch(url, { method, body: bodyOf(fields), cache: "no-store" });
  const summary = `${response.status} ${response.statusText}`.trim();
  return { ok: response.ok, summary, text: await preview(response) };
}

function askOverWebSocket(url, fields) {
  url.protocol = url.protocol.replace("http", "ws");
  const socket = new WebSocket(url);
  return new Promise((resolve, reject) => {
    socket.addEventListener("open", () => socket.send(fields.body.value));
    socket.addEventListener("close", ({ code }) => reject(new Error(`closed with code ${code}`)));
    socket.addEventListener("message", ({ data }) => {
      resolve({ ok: true, summary: "101 Switching Protocols", text: data });
      socket.close();
    });
  });
}

function listen(url, fields) {
  const source = new EventSource(url);
  const shown = fields.path.form.querySelector("samp");
  shown.textContent = "";
  source.addEventListener("message", ({ data }) => {
    shown.textContent = `${shown.textContent}${data}\n`.slice(-MOST_SHOWN);
    shown.scrollTop = shown.scrollHeight;
  });
  // The end of a stream is an error too, after which the browser would connect again.
  return new Promise((resolve) => {
    source.addEventListener("error", () => {
      const ok = source.readyState === EventSource.CONNECTING && shown.textContent !== "";
      source.close();
      resolve({ ok, summary: ok ? "200 OK" : "no events", text: shown.textContent });
    });
  });
}

async function send(method, fields) {
  const start = performance.now();
  const url = new URL(`./${fields.path.value.trim().replace(/^\//, "")}`, location.href);
  try {
    const { ok, summary, text } = await ({ WS: askOverWebSocket, SSE: listen }[method] ?? ask)(url, fields, method);
    return { ok, summary: `${summary}, in ${(performance.now() - start).toFixed(1)} ms`, text };
  } catch (error) {
    return { ok: false, summary: "no answer", text: error.message };
  }
}

function formFor({ path, about, method = "GET", body, files, needs }, enabled) {
  const form = document.querySelector("template").content.firstElementChild.cloneNode(true);
  const find = (selector) => form.querySelector(selector);
  const isOff = needs !== undefined && !enabled[needs];
  find("p").textContent = isOff ? `${about} It needs --${needs}.` : about;
  find("b").textContent = method;
  find("button").disabled = isOff;
  form.elements.path.defaultValue = path;
  form.elements.body.defaultValue = body;
  if (!body) find("[name=body]").remove();
  if (!files) find("[name=files]").remove();

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    find("button").disabled = true;
    const { ok, summary, text } = await send(method, form.elements);
    form.classList.toggle("failed", !ok);
    find("small").textContent = summary;
    find("samp").textContent = text;
    find("button").disabled = false;
  });
  return form;
}

const enabled = await (await fetch("page.json")).json();
document.querySelector("main").append(...ROUTES.map((route) => formFor(route, enabled)));
