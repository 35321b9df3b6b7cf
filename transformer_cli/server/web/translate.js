const [source, target, text] = ["#source", "#target", "#text"].map($);
const languages = new Map(data.map((language) => [language.code, language]));
const PAUSE_MILLISECONDS = 250, LONGEST_WITH_ALTERNATIVES = 300, MOST_WARNINGS = 20;
let pause, latest = new AbortController(), detected;

function offer(select, choices) {
  const current = select.value;
  select.replaceChildren(...choices.map(({ code, name }) => html("option", { value: code }, name)));
  if (choices.some(({ code }) => code === current)) select.value = current;
}

function showTargets() {
  const codes = languages.get(source.value)?.targets ?? new Set(data.flatMap(({ targets }) => targets));
  offer(target, [...codes].map((code) => languages.get(code)));
  showSwap();
}

/** The language that the text is in, as far as we know. */
function spoken() {
  return source.value === "auto" ? detected : source.value;
}

function showSwap() {
  $("#swap").disabled = !languages.get(target.value).targets.includes(spoken());
}

async function post(endpoint, fields, signal) {
  const all = { source: source.value, target: target.value, api_key: $("#key input").value, ...fields };
  const body = fields.file ? new FormData() : new URLSearchParams();
  for (const [name, value] of Object.entries(all)) body.append(name, value);
  try {
    return await (await fetch(endpoint, { method: "POST", body, signal })).json();
  } catch {
    return { error: "The server does not answer." };
  }
}

function cautions({ error, warnings = [] }) {
  if (error) return [html("p", { class: "caution error" }, error)];
  const rest = warnings.length > MOST_WARNINGS ? [`and ${warnings.length - MOST_WARNINGS} more`] : [];
  return [...warnings.slice(0, MOST_WARNINGS), ...rest].map((line) => html("p", { class: "caution" }, line));
}

async function translate() {
  latest.abort(); // or a slow answer could replace a newer one
  const { signal } = (latest = new AbortController());
  const q = text.value, wanted = q.length > LONGEST_WITH_ALTERNATIVES ? 0 : 3;
  $("#result").ariaBusy = true;
  const answer = q.trim() ? await post("translate", { q, alternatives: wanted }, signal) : {};
  if (signal.aborted) return;
  const { translatedText = "", alternatives = [] } = answer;
  detected = answer.detectedLanguage?.language;
  $("#result").ariaBusy = false;
  $("#translation").textContent = translatedText;
  $("#translation").lang = $("#alternatives").lang = target.value;
  $("#detected").textContent = detected ? `Detected: ${languages.get(detected).name}` : "";
  $("#warnings").replaceChildren(...cautions(answer));
  $("#alternatives").replaceChildren(...alternatives.map((line) => html("li", { dir: "auto" }, line)));
  $("#more").hidden = !alternatives.length;
  showSwap();
}

async function translateFile(file) {
  const result = html("div", {}, `Translating ${file.name} …`);
  $("#file-result").prepend(result);
  const answer = await post("translate_file", { file });
  // Relative, so that it also holds behind a proxy.
  const href = `download_file/${answer.translatedFileUrl?.split("/").pop()}`;
  const title = answer.error ? file.name : html("a", { href }, `Download the translation of ${file.name}`);
  result.replaceChildren(title, ...cautions(answer));
}

text.oninput = $("#key input").oninput = () => {
  clearTimeout(pause);
  pause = setTimeout(translate, PAUSE_MILLISECONDS);
};
source.onchange = target.onchange = () => {
  showTargets();
  translate();
};
$("#swap").onclick = () => {
  const wanted = spoken();
  source.value = target.value;
  showTargets();
  target.value = wanted;
  text.value = $("#translation").textContent || text.value;
  translate();
};
$("form").onsubmit = (event) => event.preventDefault();
$("#file").onchange = ({ target: input }) => {
  [...input.files].forEach(translateFile);
  input.value = "";
};
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") [...event.dataTransfer.files].forEach(translateFile);
  });
}

const sources = data.filter(({ targets }) => targets.length);
offer(source, sources.length > 1 ? [...sources, { code: "auto", name: "Detect" }] : sources);
showTargets();
