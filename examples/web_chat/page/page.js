const MOST_LINES = 1000;

const log = document.querySelector("ol");
const { join, say } = document.forms;
let socket;

/** Names and lines go into the page as text, never as HTML. */
function show({ name, kind, text }) {
  const item = document.createElement("li");
  const who = document.createElement("b");
  who.textContent = name;
  item.append(who, kind === "said" ? `: ${text}` : ` ${kind}`);
  item.classList.toggle("note", kind !== "said");
  log.append(item);
  if (log.childElementCount > MOST_LINES) log.firstElementChild.remove();
  item.scrollIntoView();
}

function offer(form) {
  for (const each of document.forms) each.hidden = each !== form;
  form?.querySelector("input").focus();
}

join.addEventListener("submit", (event) => {
  event.preventDefault();
  const name = join.elements.nickname.value.trim();
  if (!name) return;
  const url = new URL(`room?${new URLSearchParams({ name })}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  offer(null);
  socket = new WebSocket(url);
  socket.addEventListener("open", () => offer(say));
  socket.addEventListener("message", ({ data }) => show(JSON.parse(data)));
  socket.addEventListener("close", ({ code, reason }) => {
    show({ name: "You", kind: `are not connected: ${reason || `code ${code}`}` });
    offer(join);
  });
});

say.addEventListener("submit", (event) => {
  event.preventDefault();
  socket.send(say.elements.line.value);
  say.reset();
});

offer(join);
