"use strict";
// The table holds one page of rows at a time, and takes every value as text.
// The address is the one home of the filters: "#results&status=crash" is a section, then what is chosen.
const PAGE = 25;
const FIELDS = [
  "id", "operator", "operators", "backend", "kind", "status", "statuses",
  "time", "host", "tone", "finding", "cause", "note", "waiver",
];
const STANDINGS = { blocking: "blocks", waived: "waived", failing: "known" };
const SEARCHED = ["id", "operator", "operators", "backend", "kind", "statuses", "host", "cause", "note", "waiver"];
const TITLES = {
  id: "Case",
  backend: "Backend",
  kind: "Result",
  statuses: "Status",
  time: "Inference, ms",
  host: "Host",
  cause: "Cause",
};

const data = JSON.parse(document.getElementById("data").textContent);
const results = data.rows.map((places, index) => {
  const result = Object.fromEntries(FIELDS.map((field, at) => [field, data.texts[places[at]]]));
  return { ...result, index, text: SEARCHED.map((field) => result[field]).join("\n").toLowerCase() };
});
const hasValue = (result, key) => result[key] || (key === "cause" && (result.note || result.waiver));
const columns = Object.keys(TITLES).filter((key) => results.some((result) => hasValue(result, key)));
const form = document.getElementById("filters");
const search = form.elements.search;
const selects = [...form.querySelectorAll("select")];
const table = document.querySelector("#results table");
const more = document.getElementById("more");
let matches = [];
let shown = 0;

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

// The table

function addProse(parent, text, className) {
  const span = add(parent, "span", "", className);
  // split() gives the numbers at the odd positions.
  text.split(/(\d{4}-\d\d-\d\d|\d[\d.,]{0,20}\d(?:e[-+]\d+)?|\de[-+]\d+)/).forEach((part, at) => {
    if (at % 2) add(span, "span", part, "number");
    else if (part) span.append(part);
  });
}

function addCell(line, result, key) {
  const cell = add(line, "td");
  // Colour alone would not tell a known failure from one that blocks.
  if (key === "kind" && result.tone in STANDINGS) {
    add(cell, "span", result.kind, "tag");
    return add(cell, "span", STANDINGS[result.tone], "note");
  }
  if (key !== "cause") return add(cell, "span", result[key], key === "kind" ? "tag" : key);
  addProse(cell, result.cause, "cause");
  if (result.note) addProse(cell, result.note, "note long");
  if (result.waiver) addProse(cell, `Waived: ${result.waiver}`, "waiver long");
}

function toggleDetails(line, result) {
  const open = line.ariaExpanded === "true";
  line.ariaExpanded = String(!open);
  if (open) return line.nextSibling.remove();
  const below = table.tBodies[0].insertRow(line.sectionRowIndex + 1);
  below.className = result.tone;
  const cell = below.insertCell();
  cell.colSpan = columns.length;
  const details = document.getElementById(`details-${result.index}`);
  if (details) cell.append(details.content.cloneNode(true));
  else add(cell, "p", "The page holds no details of this result.", "small");
}

function addLine(result) {
  const line = add(table.tBodies[0], "tr", "", result.tone);
  for (const key of columns) addCell(line, result, key);
  if (["right", "improved"].includes(result.tone)) return line;
  line.tabIndex = 0;
  line.ariaExpanded = "false";
  line.addEventListener("click", () => toggleDetails(line, result));
  line.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    line.click();
  });
  return line;
}

function showMore() {
  const lines = matches.slice(shown, (shown += PAGE)).map(addLine);
  more.hidden = shown >= matches.length;
  return lines;
}

function focus(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

// The filters

function parse(hash) {
  const [section, ...filters] = hash.slice(1).split("&");
  return { section, filters: new URLSearchParams(filters.join("&")) };
}

function address(section, filters) {
  return `#${[section, String(filters)].filter(Boolean).join("&")}`;
}

function chosen() {
  return new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
}

function showChosen() {
  const words = search.value.toLowerCase().split(/\s+/);
  const wanted = selects.filter((select) => select.value).map((select) => [select.name, select.value]);
  matches = results.filter(
    (result) => wanted.every(([key, value]) => result[key] === value) && words.every((w) => result.text.includes(w)),
  );
  const counts = [matches, results].map((some) => some.length.toLocaleString("en"));
  document.getElementById("count").textContent = counts.join(" of ");
  document.getElementById("none").hidden = matches.length > 0;
  table.tBodies[0].replaceChildren();
  shown = 0;
  showMore();
  // Going to another section keeps the filters.
  for (const link of document.querySelectorAll("nav a")) link.hash = address(parse(link.hash).section, chosen());
}

function followAddress() {
  const { filters } = parse(location.hash);
  search.value = filters.get("search") ?? "";
  for (const select of selects) {
    const value = filters.get(select.name) ?? "";
    // An address from another report may ask for what this one lacks. That has to show as a filter too.
    if (![...select.options].some((option) => option.value === value)) select.add(new Option(value, value));
    select.value = value;
  }
  showChosen();
}

function goToSection() {
  const section = document.getElementById(parse(location.hash).section);
  section?.scrollIntoView();
  if (section) focus(section);
}

function visit(hash, typed = false) {
  // A word is one step back, not one for each letter.
  const replace = hash === location.hash || (typed && history.state?.typed);
  history[replace ? "replaceState" : "pushState"]({ typed }, "", hash);
}

// The rerun commands

async function copy(button) {
  const command = button.parentElement.querySelector(".command");
  getSelection().selectAllChildren(command);
  // A page that is served without TLS has no navigator.clipboard.
  const copied = await navigator.clipboard?.writeText(command.textContent).then(() => true, () => false);
  button.textContent = copied || document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

// Start

const head = add(table.tHead, "tr");
for (const key of columns) add(head, "th", TITLES[key]);
for (const select of selects.filter(({ name }) => name !== "tone" && name !== "finding")) {
  for (const value of [...new Set(results.map((result) => result[select.name]))].sort()) {
    select.add(new Option(value, value));
  }
}
document.addEventListener("click", (event) => {
  if (event.target.matches(".copy")) copy(event.target);
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  visit(link.hash);
  followAddress();
  goToSection();
});
form.addEventListener("input", (event) => {
  showChosen();
  visit(address("results", chosen()), event.target === search);
});
form.addEventListener("reset", () => {
  visit("#results");
  followAddress();
});
form.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", () => focus(showMore()[0]));
addEventListener("pageshow", followAddress);
addEventListener("popstate", (event) => {
  followAddress();
  // An address that was typed or pasted has no state, and no place on the page to return to.
  if (!event.state) goToSection();
});
// For browsers in which a style sheet cannot unfold them.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll(".group:is(.blocking, .waived, .failing):not([open])");
  for (const group of folded) group.open = true;
  addEventListener("afterprint", () => folded.forEach((group) => (group.open = false)), { once: true });
});
followAddress();
goToSection();
