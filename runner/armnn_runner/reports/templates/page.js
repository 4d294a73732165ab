"use strict";
// The table holds one page of rows at a time, and takes every value as text.
const PAGE = 25;
const data = JSON.parse(document.getElementById("data").textContent);
const results = data.rows.map(([id, operator, backend, kind, statuses, time, host, tone, finding], index) => {
  const cause = data.causes[finding] ?? "";
  const text = [id, operator, kind, statuses, cause, host].join("\n").toLowerCase();
  [statuses, time] = [statuses, time].map((pair) => pair.replace("->", "→"));
  return { index, id, operator, backend, kind, statuses, time, host, tone, finding, cause, text };
});
const columns = Object.entries({
  id: "Case",
  backend: "Backend",
  kind: "Result",
  statuses: "Status",
  time: "Inference, ms",
  host: "Host",
  cause: "Cause",
}).filter(([key]) => results.some((result) => result[key]));
const form = document.getElementById("filters");
const table = document.querySelector("#results table");
const more = document.getElementById("more");
const choices = ["tone", "kind", "operator", "backend"];
let matches = [];
let shown = 0;

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function toggleEvidence(line, result) {
  const open = line.ariaExpanded === "true";
  line.ariaExpanded = String(!open);
  if (open) return line.nextSibling.remove();
  const cell = table.tBodies[0].insertRow(line.sectionRowIndex + 1).insertCell();
  cell.colSpan = columns.length;
  const evidence = document.getElementById(`evidence-${result.index}`);
  if (evidence) cell.append(evidence.content.cloneNode(true));
  else add(cell, "p", "The page holds no details of this result; --format json has those of all.", "small");
}

function showMore() {
  for (const result of matches.slice(shown, (shown += PAGE))) {
    const line = add(table.tBodies[0], "tr", "", result.tone);
    for (const [key] of columns) add(add(line, "td"), "span", result[key], key === "kind" ? "tag" : key);
    if (result.finding < 0 || ["right", "improved"].includes(result.tone)) continue;
    line.tabIndex = 0;
    line.ariaExpanded = "false";
    line.onclick = () => toggleEvidence(line, result);
    line.onkeydown = (event) => event.key === "Enter" && line.click();
  }
  more.hidden = shown >= matches.length;
}

function filter(finding) {
  const words = form.elements.search.value.toLowerCase().split(/\s+/);
  const wanted = choices.map((key) => [key, form.elements[key].value]).filter(([, value]) => value);
  if (finding) wanted.push(["finding", Number(finding)]);
  matches = results.filter(
    (result) => wanted.every(([key, value]) => result[key] === value) && words.every((w) => result.text.includes(w)),
  );
  const counts = [matches, results].map((some) => some.length.toLocaleString("en"));
  document.getElementById("count").textContent = counts.join(" of ");
  table.tBodies[0].replaceChildren();
  shown = 0;
  showMore();
}

function choose(values) {
  for (const key of ["search", ...choices]) form.elements[key].value = values[key] ?? "";
  filter(values.finding);
}

const head = add(table.tHead, "tr");
for (const [, title] of columns) add(head, "th", title);
for (const key of choices.slice(1)) {
  for (const value of [...new Set(results.map((result) => result[key]))].sort()) {
    form.elements[key].add(new Option(value, value));
  }
}
for (const link of document.querySelectorAll("section a[href='#results']")) link.onclick = () => choose(link.dataset);
form.oninput = () => filter();
form.onreset = () => choose({});
form.onsubmit = (event) => event.preventDefault();
more.onclick = showMore;
filter();
