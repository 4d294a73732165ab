"use strict";
// Narrows the faults to those that hold every word of the search. The address keeps it, as "#faults&search=pad".
const form = document.getElementById("filters");
const faults = [...document.querySelectorAll("#faults .finding")].map((element) => {
  // Its reach also names the boards on which it is right.
  const copy = element.cloneNode(true);
  copy.querySelector(".reach")?.remove();
  const parts = [...copy.querySelectorAll("summary, .cases")];
  return { element, text: [element.dataset.lanes, ...parts.map((part) => part.textContent)].join("\n").toLowerCase() };
});
const groups = [...document.querySelectorAll("#faults .group")].map((element) => ({ element, open: element.open }));

function narrow() {
  const words = form.elements.search.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const { element, text } of faults) element.hidden = !words.every((word) => text.includes(word));
  for (const { element, open } of groups) {
    element.hidden = !element.querySelector(".finding:not([hidden])");
    element.open = open || words.length > 0;
  }
  const shown = faults.filter(({ element }) => !element.hidden).length;
  document.getElementById("count").textContent = words.length ? `${shown} of ${faults.length} match` : "";
  // Print has no search box to show that faults are hidden.
  const note = document.getElementById("narrowed");
  note.hidden = shown === faults.length;
  note.textContent = `The search for "${form.elements.search.value}" hides ${faults.length - shown} of the faults.`;
}

function remember() {
  const search = form.elements.search.value;
  history.replaceState(null, "", search ? `#faults&${new URLSearchParams({ search })}` : "#faults");
}

function recall() {
  const search = new URLSearchParams(location.hash.replace(/^[^&]*&?/, "")).get("search");
  if (search !== null) form.elements.search.value = search;
  narrow();
}

if (form) {
  recall();
  addEventListener("hashchange", recall);
}
form?.addEventListener("input", narrow);
form?.addEventListener("input", remember);
form?.addEventListener("submit", (event) => event.preventDefault());
for (const link of document.querySelectorAll("#totals a")) {
  link.addEventListener("click", () => (document.querySelector(link.hash).open = true));
}
