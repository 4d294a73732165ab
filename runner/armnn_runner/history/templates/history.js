"use strict";
// Narrows the faults to those that hold every word of the search.
const form = document.getElementById("filters");
const faults = [...document.querySelectorAll("#faults .finding")].map((element) => {
  const parts = [...element.querySelectorAll("summary, .cases")];
  return { element, text: parts.map((part) => part.textContent).join("\n").toLowerCase() };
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
}

form?.addEventListener("input", narrow);
form?.addEventListener("submit", (event) => event.preventDefault());
for (const link of document.querySelectorAll("#totals a")) {
  link.addEventListener("click", () => (document.querySelector(link.hash).open = true));
}
