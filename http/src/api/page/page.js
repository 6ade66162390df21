// Shows the OpenAPI document that is beside this page, with a form for each operation.

const credentials = new Map(); // by scheme: a function that adds it to a request's headers
let api;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const nameOf = (schema) => schema.$ref.split("/").pop();
const resolve = (schema) => (schema.$ref ? { ...api.components.schemas[nameOf(schema)], ...schema, $ref: "" } : schema);

function span(least, most, unit = "") {
  if (least === undefined) return most === undefined ? "" : `at most ${most}${unit}`;
  return most === undefined ? `at least ${least}${unit}` : `${least} to ${most}${unit}`;
}

/** The type and its rules as text. `within` names the structs around it, since one may contain itself. */
function outline(given, indent = "", within = []) {
  if (given.$ref && within.includes(given.$ref)) return nameOf(given);
  const schema = resolve(given);
  const inner = (part, more = "") => outline(part, indent + more, [...within, given.$ref]);
  const types = [schema.type ?? "anything"].flat();
  let text = schema.format ?? types[0];
  if (schema.anyOf) text = schema.anyOf.map((each) => inner(each)).join(" or ");
  if (schema.enum) text = schema.enum.map((each) => JSON.stringify(each)).join(" or ");
  if (schema.items) text = `[${inner(schema.items)}]`;
  if (schema.prefixItems) text = `[${schema.prefixItems.map((each) => inner(each)).join(", ")}]`;
  if (schema.additionalProperties) text = `map of ${inner(schema.additionalProperties)}`;
  if (schema.properties) {
    const lines = Object.entries(schema.properties).map(([name, member]) => {
      const note = member.description ? `  // ${member.description}` : "";
      return `${indent}  ${name}${schema.required?.includes(name) ? "" : " (optional)"}: ${inner(member, "  ")}${note}\n`;
    });
    text = `{\n${lines.join("")}${indent}}`;
  }
  return [
    types.length > 1 ? `${text} or null` : text,
    span(schema.minimum, schema.maximum),
    span(schema.minLength, schema.maxLength, " characters"),
    span(schema.minItems ?? schema.minProperties, schema.maxItems ?? schema.maxProperties, " items"),
    schema.pattern && `matching ${schema.pattern}`,
    "default" in schema && `default ${JSON.stringify(schema.default)}`,
  ]
    .filter(Boolean)
    .join(", ");
}

function example(given, within = []) {
  if (given.$ref && within.includes(given.$ref)) return undefined;
  const schema = resolve(given);
  const inner = (part) => example(part, [...within, given.$ref]);
  if ("default" in schema) return schema.default;
  if (schema.enum ?? schema.examples) return (schema.enum ?? schema.examples)[0];
  if (schema.anyOf) return inner(schema.anyOf[0]);
  if (schema.prefixItems) return schema.prefixItems.map(inner);
  if (schema.items)
    return Array(schema.minItems ?? 1)
      .fill(inner(schema.items))
      .filter((each) => each !== undefined);
  const members = Object.entries(schema.properties ?? {}).map(([name, member]) => [name, inner(member)]);
  const now = new Date().toISOString();
  const texts = {
    "date-time": now,
    date: now.slice(0, 10),
    uuid: "00000000-0000-4000-8000-000000000000",
    decimal: "0",
  };
  const text = texts[schema.format] ?? "text".padEnd(schema.minLength ?? 0, "x").slice(0, schema.maxLength);
  const number = schema.minimum ?? Math.min(0, schema.maximum ?? 0);
  const values = { object: Object.fromEntries(members), string: text, integer: number, number, boolean: false };
  return values[[schema.type].flat()[0]] ?? null;
}

function field(name, hint, input) {
  return element("label", {}, element("code", {}, name), element("small", {}, hint), input);
}

function askFor(name, scheme) {
  if (scheme.in === "cookie") return element("p", {}, `The browser sends the cookie ${scheme.name}, if it has one.`);
  const input = element("input", { type: "password", autocomplete: "off", name });
  credentials.set(name, (headers) => {
    if (!input.value) return;
    const bytes = String.fromCharCode(...new TextEncoder().encode(input.value));
    const token = input.value.trim().replace(/^bearer /i, "");
    if (scheme.type === "apiKey") headers.set(scheme.name, input.value.trim());
    else headers.set("Authorization", scheme.scheme === "basic" ? `Basic ${btoa(bytes)}` : `Bearer ${token}`);
  });
  const hint = { basic: "name:password", bearer: "your token" }[scheme.scheme] ?? "your key";
  return field(scheme.name ?? "Authorization", hint, input);
}

/** The URL is relative, so that it also works if a proxy or a mount has given the service a prefix. */
function requestFor(method, path, operation, inputs, body) {
  const headers = new Headers(body ? { "Content-Type": "application/json" } : {});
  const query = new URLSearchParams();
  let url = `.${path}`;
  for (const [parameter, { value }] of inputs) {
    if (value === "") continue;
    const values = parameter.schema?.type === "array" ? value.split(",").map((each) => each.trim()) : [value];
    if (parameter.in === "path") url = url.replace(`{${parameter.name}}`, encodeURIComponent(value));
    if (parameter.in === "header") headers.set(parameter.name, value);
    if (parameter.in === "query") for (const each of values) query.append(parameter.name, each);
  }
  for (const name of Object.keys(operation.security?.[0] ?? {})) credentials.get(name)?.(headers);
  return new Request(`${query}` ? `${url}?${query}` : url, { method, headers, body: body?.value });
}

/** Works on the text, since parsing it would round a long number. */
function indented(json) {
  let depth = 0;
  return json.replace(/"(?:[^"\\]|\\.)*"|\{\}|\[\]|[{}[\],:]/g, (token) => {
    const line = (step) => {
      depth += step;
      return `\n${"  ".repeat(Math.max(depth, 0))}`;
    };
    if (token === "{" || token === "[") return token + line(1);
    if (token === "}" || token === "]") return line(-1) + token;
    return token === "," ? token + line(0) : token === ":" ? ": " : token;
  });
}

function formFor(method, path, operation) {
  const form = element("form");
  const inputs = new Map();
  for (const parameter of operation.parameters ?? []) {
    const schema = parameter.schema ?? parameter.content["application/json"].schema;
    const isCookie = parameter.in === "cookie";
    const input = element("input", { name: parameter.name, required: parameter.in === "path", disabled: isCookie });
    const hint = `${parameter.required ? "" : "optional, "}in the ${parameter.in}: ${outline(schema)}`;
    form.append(field(parameter.name, [hint, parameter.description].filter(Boolean).join(". "), input));
    inputs.set(parameter, input);
  }
  const schema = operation.requestBody?.content["application/json"].schema;
  const value = schema && JSON.stringify(example(schema), null, 2);
  const body =
    schema && element("textarea", { value, rows: Math.min(value.split("\n").length + 1, 16), spellcheck: false });
  if (body) form.append(element("h3", {}, "Body"), element("pre", {}, outline(schema)), field("JSON", "to send", body));

  const status = element("output");
  const answer = element("pre", { className: "answer" });
  form.append(element("button", {}, "Send"), status, answer);
  let latest;
  form.onsubmit = async (event) => {
    event.preventDefault();
    latest?.abort();
    latest = new AbortController();
    const { signal } = latest;
    const show = (className, text, content) => {
      Object.assign(status, { className, textContent: text });
      answer.textContent = content;
    };
    show("", "Waiting…", "");
    try {
      const response = await fetch(requestFor(method, path, operation, inputs, body), { signal });
      const text = await response.text();
      const isJson = /json/.test(response.headers.get("Content-Type"));
      show(response.ok ? "good" : "bad", `${response.status} ${response.statusText}`, isJson ? indented(text) : text);
    } catch (error) {
      if (!signal.aborted) show("bad", "No answer", error.message);
    }
  };
  return form;
}

function cardFor(method, path, operation) {
  const title = [element("b", {}, method), element("code", {}, path), element("small", {}, operation.summary ?? "")];
  const card = element("details", { id: operation.operationId }, element("summary", {}, ...title));
  if (operation.description) card.append(element("p", {}, operation.description));
  if (operation.security) card.append(element("p", {}, "This call needs the credentials at the top of the page."));
  card.append(formFor(method, path, operation), element("h3", {}, "Responses"));
  for (const [status, { description, content }] of Object.entries(operation.responses)) {
    const schema = content?.["application/json"]?.schema;
    if (status !== "default") card.append(element("div", {}, `${status} ${description}`));
    if (schema) card.append(element("pre", {}, outline(schema)));
  }
  return card;
}

function showAll() {
  document.title = api.info.title;
  document.querySelector("h1").replaceChildren(api.info.title, element("small", {}, api.info.version));
  document.querySelector("#about").textContent = api.info.description ?? "";
  const schemes = Object.entries(api.components.securitySchemes ?? {});
  document.querySelector("#credentials").append(...schemes.map(([name, scheme]) => askFor(name, scheme)));
  document.querySelector("#credentials").onsubmit = (event) => event.preventDefault();
  const sections = new Map();
  for (const [path, methods] of Object.entries(api.paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      const tag = operation.tags?.[0] ?? "Endpoints";
      if (!sections.has(tag)) sections.set(tag, element("section", {}, element("h2", {}, tag)));
      sections.get(tag).append(cardFor(method.toUpperCase(), path, operation));
    }
  }
  document.querySelector("main").append(...sections.values());
}

try {
  const response = await fetch("openapi.json");
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  api = await response.json();
  showAll();
} catch (error) {
  document.querySelector("main").append(element("p", { className: "bad" }, `Cannot show the API: ${error.message}`));
}
