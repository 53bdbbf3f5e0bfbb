// Turns the form into requests, and shows what the server draws of their answers. Every rule and
// every chart is the server's, and so is the escaping of whatever a config holds.

import { sortFiles } from "./files.js";

/** @typedef {{name: string, arch: string, source: string}} Device */
/** @typedef {{message: string, details?: {reason: string, field: string}[]}} Status */

const PAUSE_MS = 150; // After a key, so that a number is asked about once.
const EXAMPLE_NAME = "meta-llama/Llama-3.1-70B-Instruct";
const EXAMPLE = {
  model_type: "llama", num_hidden_layers: 80, hidden_size: 8192, intermediate_size: 28672,
  num_attention_heads: 64, num_key_value_heads: 8, vocab_size: 128256,
  max_position_embeddings: 131072, torch_dtype: "bfloat16",
};

/** @type {(selector: string) => HTMLInputElement[]} */
const all = (selector) => Array.from(document.querySelectorAll(selector));
/** @type {(selector: string) => HTMLInputElement} */
const one = (selector) => all(selector)[0];
/** @type {(name: string) => HTMLInputElement} */
const field = (name) => one(`[name="${CSS.escape(name)}"]`);
/** @type {(name: string) => number | undefined} */
const number = (name) => (field(name).value === "" ? undefined : Number(field(name).value));
const settings = () => all("input[name]:not([type=radio]), select[name]");
const chosenDevices = () => all("[name=device]:checked").map((box) => box.value);

/** @type {Map<string, Device>} */
const devices = new Map();
/** @type {import("./files.js").Beside} */
let beside = {};
const opening = new URLSearchParams(location.search);
let choice = opening.get("choice") ?? "";
let asking = new AbortController();
let timer = 0;

/** @type {(tag: string, properties: object, ...children: (Node | string)[]) => HTMLElement} */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} text */
function base64(text) {
  return btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""));
}

/** @type {(text: string, style?: string) => void} */
function say(text, style = "") {
  Object.assign(one("#status"), { textContent: text, className: style });
}

// ---- The state: the config stays in this tab, and the rest is in the URL.

function save() {
  const state = new URLSearchParams();
  for (const input of settings()) {
    const isSet = input.type === "checkbox" ? input.checked : input.value || input.defaultValue;
    if (isSet && !input.disabled) state.append(input.name, input.value);
  }
  if (choice) state.set("choice", choice);
  history.replaceState(null, "", `?${state}`);
  try {
    sessionStorage.removeItem("files"); // If these are too large, a reload must not bring back older ones.
    sessionStorage.files = JSON.stringify({ config: one("#config").value, beside });
  } catch {
    // They are, or the browser lets no site keep data.
  }
}

function keptFiles() {
  try {
    return JSON.parse(sessionStorage.files);
  } catch {
    return { config: "", beside: {} };
  }
}

/** @param {HTMLInputElement[]} inputs */
function restore(inputs) {
  for (const input of inputs.filter((each) => opening.has(each.name))) {
    if (input.type === "checkbox") input.checked = opening.getAll(input.name).includes(input.value);
    else input.value = opening.get(input.name) ?? "";
    if (input instanceof HTMLSelectElement && input.selectedIndex < 0) input.selectedIndex = 0;
  }
}

// ---- The server.

/** @type {(path: string, request: object, signal?: AbortSignal) => Promise<string>} */
async function post(path, request, signal) {
  const token = one("#token").value.trim();
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const reply = await fetch(path, { method: "POST", headers, body: JSON.stringify(request), signal });
  if (!reply.ok) throw await reply.json();
  return reply.text();
}

/** @type {(method: string, request: object, place: HTMLElement, signal: AbortSignal) => Promise<void>} */
async function show(method, request, place, signal) {
  place.ariaBusy = "true";
  const markup = await post(`view/${method}?${base64(field("model").value.trim())}`, request, signal);
  signal.throwIfAborted();
  place.innerHTML = markup;
  place.ariaBusy = "false";
  for (const command of place.querySelectorAll(".command")) command.append(copyButton(command));
}

/** @param {Element} command */
function copyButton(command) {
  const text = command.children[0];
  const button = element("button", { type: "button", className: "copy", ariaLive: "polite" }, "Copy");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text.textContent ?? "");
      button.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from a page that came over plain HTTP from another machine.
      getSelection()?.selectAllChildren(text);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
  return button;
}

/** @param {boolean} mayUseAiter */
function deployment(mayUseAiter) {
  const quantization = field("quantization").value.toUpperCase();
  return {
    config_json: base64(one("#config").value),
    ...Object.fromEntries(Object.entries(beside).map(([name, file]) => [name, base64(file.text)])),
    engine: `ENGINE_${field("engine").value.toUpperCase()}`,
    engine_version: field("version").value.trim(),
    quantization: `QUANTIZATION_${quantization || "UNSPECIFIED"}`,
    kv_cache_dtype: field("kv_cache").value,
    max_sequence_tokens: number("max_sequence_tokens"),
    aiter: mayUseAiter && field("aiter").checked,
  };
}

function workload() {
  return {
    input_tokens: number("input_tokens"),
    output_tokens: number("output_tokens"),
    cached_input_share: number("cached"),
  };
}

/** @type {(name: string) => boolean} */
const isAmd = (name) => devices.get(name)?.arch.startsWith("gfx") ?? false;
/** @type {(name: string) => object} */
const deviceRef = (name) =>
  devices.get(name)?.source === "DEVICE_SOURCE_PROFILE" ? { name } : { custom: devices.get(name) };

// ---- The answer.

async function listDevices() {
  /** @type {{profiles: Device[], default_device?: Device}} */
  const list = JSON.parse(await post("v1/ListDevices", {}));
  if (devices.size) return;
  const own = list.default_device;
  for (const device of [...list.profiles, ...(own ? [own] : [])]) devices.set(device.name, device);
  const first = opening.has("device") ? [] : own ? [own.name] : ["mi300x", "h200"];
  for (const vendor of ["AMD", "NVIDIA"]) {
    const names = [...devices.keys()].filter((name) => isAmd(name) === (vendor === "AMD")).sort();
    const chips = names.map((name) => {
      const box = element("input", { type: "checkbox", name: "device", value: name, checked: first.includes(name) });
      return element("label", { className: "chip" }, box, name);
    });
    one("#devices").append(element("div", { className: "chips", role: "group", ariaLabel: vendor }, ...chips));
  }
  for (const name of devices.keys()) {
    const price = element("input", { type: "number", name: `price.${name}`, min: 0, step: "any", placeholder: "no price" });
    one("#prices").append(element("label", {}, `${name} price/hour`, price));
  }
  restore(all("#devices input, #prices input"));
}

/** What keeps the form from being a question, if anything does. */
function whatIsMissing() {
  const wrong = settings().find((input) => !input.checkValidity());
  if (wrong) return `${wrong.labels?.[0].firstChild?.textContent?.trim()}: ${wrong.validationMessage}`;
  if (!one("#config").value.trim()) return "Paste a model's config.json to begin, or try the example.";
  return chosenDevices().length ? "" : "Choose at least one kind of GPU.";
}

/** @param {AbortSignal} signal */
async function size(signal) {
  if (!devices.size) await listDevices();
  signal.throwIfAborted();
  for (const name of devices.keys()) {
    const price = field(`price.${name}`);
    price.disabled = !chosenDevices().includes(name);
    price.closest("label")?.toggleAttribute("hidden", price.disabled);
  }
  save();
  const missing = whatIsMissing();
  if (missing) return clear(missing, "verdict");
  const request = {
    deployment: deployment(chosenDevices().some(isAmd)),
    devices: chosenDevices().map((name) => ({ device: deviceRef(name), price_per_gpu_hour: number(`price.${name}`) })),
    workload: workload(),
    [field("goal").value]: number("load"),
    max_time_to_first_token_ms: number("ttft_ms"),
    max_time_per_output_token_ms: number("tpot_ms"),
  };
  if (!one("#sizing").hasChildNodes()) say("Working it out…");
  one("#search").ariaBusy = "true";
  await show("SizeDeployment", request, one("#sizing"), signal);
  say(one("#sizing .verdict").textContent ?? "", "spoken");
  const buttons = all("[name=choice]");
  const button = buttons.find((each) => each.value === choice) ?? buttons[0];
  if (button) button.checked = true;
  await showChoice(signal);
}

/** @param {AbortSignal} signal */
async function showChoice(signal) {
  all(".choice").forEach((details, i) => (details.hidden = !all("[name=choice]")[i].checked));
  const { device = chosenDevices()[0], gpus, concurrency } = one("[name=choice]:checked")?.dataset ?? {};
  const request = {
    deployment: { ...deployment(isAmd(device)), device: deviceRef(device) },
    gpu_count: number("replica_gpus") ?? gpus,
    workload: { ...workload(), concurrency },
  };
  one("#layouts").hidden = false;
  try {
    await show("SearchLayouts", request, one("#search"), signal);
  } catch (error) {
    signal.throwIfAborted();
    one("#search").ariaBusy = "false";
    one("#search").replaceChildren(element("p", { className: "verdict bad" }, /** @type {Status} */ (error).message));
  }
}

/** No command stays on the page once its question has gone. @type {(text: string, style: string) => void} */
function clear(text, style) {
  say(text, style);
  for (const place of all("#sizing, #search")) place.replaceChildren();
  one("#layouts").hidden = field("replica_gpus").checkValidity();
}

/** @param {Status} error */
function refuse(error) {
  const { reason = "", field: path = "" } = error.details?.[0] ?? {};
  const isAtFault = (/** @type {string} */ name) => `${path}.`.startsWith(`${name}.`);
  all("[data-field]").find((input) => input.dataset.field?.split(" ").some(isAtFault))?.setAttribute("aria-invalid", "true");
  if (reason !== "UNAUTHENTICATED") {
    return clear(error.details ? error.message : `The server did not answer: ${error.message}`, "verdict bad");
  }
  one("#access").hidden = false;
  clear(one("#token").value ? error.message : "This server needs a token.", "verdict bad");
}

/** Ends whatever was being asked, which stops the server's work on it. @param {typeof size} step */
async function ask(step) {
  asking.abort();
  const { signal } = (asking = new AbortController());
  for (const input of all("[aria-invalid]")) input.removeAttribute("aria-invalid");
  try {
    await step(signal);
  } catch (error) {
    if (!signal.aborted) refuse(/** @type {Status} */ (error));
  }
}

// ---- The model's files.

/** @param {typeof beside} files */
function setBeside(files) {
  beside = files;
  const names = Object.values(files).map((file) => file.name);
  Object.assign(one("#beside"), { hidden: !names.length, textContent: `With ${names.join(" and ")}.` });
}

/** @param {string[]} names */
function setUnused(names) {
  Object.assign(one("#unused"), { hidden: !names.length, textContent: `Not used: ${names.join(", ")}.` });
}

/** The name and the files that went with the last config do not go with the next. */
function forgetModel() {
  const names = Object.values(beside).map((file) => file.name);
  setUnused(names.length ? [`${names.join(" and ")}, which went with the last config`] : []);
  setBeside({});
  field("model").value = "";
}

/** @param {File[]} files */
async function take(files) {
  one("#sizing").ariaBusy = "true";
  let sorted;
  try {
    sorted = await sortFiles(files);
  } catch (error) {
    asking.abort();
    clearTimeout(timer);
    return clear(/** @type {Error} */ (error).message, "verdict bad");
  }
  const box = one("#config");
  const last = box.value.trim();
  if (sorted.config) box.value = sorted.config.text;
  setUnused([]);
  if (last && last !== box.value.trim()) forgetModel();
  if (sorted.unused.length || Object.keys(sorted.beside).length) setUnused(sorted.unused);
  setBeside({ ...beside, ...sorted.beside });
  await ask(size);
}

// An edit keeps the model, and replacing or deleting all of the config does not.
let isReplacing = false;
let hadConfig = false;
one("#config").addEventListener("beforeinput", () => {
  const { value, selectionStart, selectionEnd } = one("#config");
  hadConfig = value.trim() !== "";
  isReplacing = value.slice(selectionStart ?? 0, selectionEnd ?? 0).trim() === value.trim();
});

addEventListener("input", (event) => {
  const input = /** @type {HTMLInputElement} */ (event.target);
  if (input.type === "file") return take(Array.from(input.files ?? [])).then(() => (input.value = ""));
  if (input.name === "choice") {
    choice = input.value;
    save();
    if (one("#sizing").ariaBusy !== "true") return ask(showChoice);
  }
  if (input.id === "config" && hadConfig && (isReplacing || !input.value.trim())) forgetModel();
  one("#sizing").ariaBusy = "true";
  clearTimeout(timer);
  timer = setTimeout(ask, PAUSE_MS, size);
});
addEventListener("submit", (event) => event.preventDefault());
addEventListener("dragover", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  one("#config").classList.add("dropping");
});
addEventListener("dragleave", () => one("#config").classList.remove("dropping"));
addEventListener("drop", (event) => {
  one("#config").classList.remove("dropping");
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  take(Array.from(event.dataTransfer.files));
});
one("#open").addEventListener("click", () => one("#files").click());
one("#example").addEventListener("click", () => {
  forgetModel();
  one("#config").value = JSON.stringify(EXAMPLE, null, 2);
  field("model").value = EXAMPLE_NAME;
  ask(size);
});

const kept = keptFiles();
one("#config").value = kept.config;
setBeside(kept.beside);
restore(settings());
if (!kept.config && field("model").value === EXAMPLE_NAME) field("model").value = ""; // It goes with its config.
ask(size);
