// Whatever comes from the server goes into the page as text, never as markup.
const [form, chooser, status, list] = ["form", "#project", "#status", "#results"].map(
  (selector) => document.querySelector(selector));
let projects = [];
let latest = null;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function say(text, className = "") {
  Object.assign(status, { textContent: text, className });
}

async function call(path, options) {
  const response = await fetch(`v1/${path}`, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server answered with status ${response.status}.`);
}

function reasonItem({ kind, what, value }) {
  return element("li", value < 0 ? "against" : "",
    element("span", "kind", kind),
    element("span", "what", what),
    element("span", "value", `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`));
}

function resultItem({ uri, label, score, reasons = [] }) {
  return element("li", "",
    element("h2", "", element("bdi", "label", label), element("span", "score", score.toFixed(3))),
    element("div", "uri", uri === label ? "" : uri),
    element("ul", "reasons", ...reasons.map(reasonItem)));
}

function summary(project, results) {
  if (!results.length) {
    return "No labels. The model knows none of these words, or no label scores high enough.";
  }
  const count = results.length === 1 ? "1 label." : `${results.length} labels, best first.`;
  const scores = `The scores are ${project.gives_probabilities ? "" : "not "}probabilities.`;
  let reasons = "The reasons add up to the method's own score, before it becomes a probability.";
  if (!project.gives_probabilities) reasons = "The reasons add up to the score.";
  if (results[0].total === null) reasons = "The reasons are evidence, and do not add up to the score.";
  if (!project.gives_reasons) reasons = "This method cannot give reasons.";
  return `${count} ${scores} ${reasons}`;
}

function chooseProject() {
  form.rule.disabled = !projects[chooser.selectedIndex].gives_probabilities;
  latest = null;
  list.replaceChildren();
  say("");
}

async function suggest(event) {
  event.preventDefault();
  const project = projects[chooser.selectedIndex];
  const operation = project.gives_reasons ? "explain" : "suggest";
  const path = `projects/${encodeURIComponent(project.project_id)}/${operation}`;
  const own = call(path, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  latest = own;
  list.replaceChildren();
  say("Working…");
  const { results, error } = await own.catch((error) => ({ error }));
  if (own !== latest) return;
  if (error) return say(error.message, "error");
  list.replaceChildren(...results.map(resultItem));
  say(summary(project, results));
}

form.addEventListener("submit", suggest);
chooser.addEventListener("change", chooseProject);
try {
  ({ projects } = await call("projects"));
  chooser.append(...projects.map((project) => new Option(project.name)));
  chooseProject();
  form.querySelector("button").disabled = false;
} catch (error) {
  say(error.message, "error");
}
