"""The pages' style and script. They are Python strings because Ansible ships only Python files with a module."""

from __future__ import annotations

from ...._base import pages

# On a narrow screen, each row of the work is a block that names its cells.
STYLE = (
    pages.STYLE
    + """
body { overflow-wrap: anywhere; }
a { color: var(--use); }
#summary { margin-top: 12px; color: var(--text); }
#others { margin-bottom: 16px; }
#others details { margin-left: 16px; }
#others section { margin-top: 6px; max-width: 640px; }
#others p { margin-left: 0; }
#work td { min-width: 0; white-space: normal; overflow-wrap: anywhere; }
#work td.short { white-space: nowrap; }
#work td:first-child { min-width: 12em; }
#work td[data-column=Requests] { min-width: 9.5em; }
#work td:last-child { width: 22%; min-width: 14em; }
@media (max-width: 1240px) {
  #work table, #work thead, #work tbody { display: block; }
  #work tr { display: flex; flex-wrap: wrap; gap: 2px 14px; padding: 8px 0; border-top: 1px solid var(--line); }
  #work th, #work td { display: block; padding: 0; border: 0; }
  #work td:first-child, #work td:last-child { width: 100%; }
  #work td:first-child { font-weight: 600; }
  #work td:empty { display: none; }
  #work td:not(:first-child):not(:last-child)::before { content: attr(data-column) " "; color: var(--quiet); }
}
@media (max-width: 520px) {
  body { padding: 10px; }
  section { padding: 12px; }
  .bar { grid-template-columns: 34% 1fr 40%; gap: 6px; margin-top: 5px; font-size: 12px; }
}
"""
)

SCRIPT = """
"use strict";
const SHORT = 20;
const PAGE = 100, PRIORITY = 5, FOR = 6, POSITION = 7, STARTS_IN = 8, LAST = Number.MAX_VALUE;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const headers = [...document.querySelectorAll("th")];
const collator = new Intl.Collator(undefined, {numeric: true});
const all = data.rows.map(([texts, priority, seconds, fault, position, startsIn]) => {
  const cells = texts.map((number) => data.texts[number]);
  const numbers = {[PRIORITY]: priority, [FOR]: seconds, [POSITION]: position ?? LAST, [STARTS_IN]: startsIn ?? LAST};
  return {cells, fault, numbers, text: cells.join(" ").toLowerCase()};
});
let matching = all, first = 0;

// Only one page of rows is ever in the document, so its size does not depend on the backlog.
function draw() {
  const body = byId("rows"), rows = matching.slice(first, first + PAGE);
  body.textContent = "";
  for (const row of rows) {
    const line = body.insertRow();
    line.className = row.fault ? "fault" : "";
    row.cells.forEach((text, column) => {
      const cell = line.insertCell();
      cell.textContent = text;
      cell.className = text.length <= SHORT ? "short" : "";
      cell.dataset.column = headers[column].textContent;
    });
  }
  byId("range").textContent = rows.length ? `${first + 1} to ${first + rows.length} of ${matching.length}` : "No work";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= matching.length;
}

function filter() {
  const words = byId("filter").value.toLowerCase().split(" ");
  matching = all.filter((row) => words.every((word) => row.text.includes(word)));
  first = 0;
  draw();
}

function sort(column) {
  const sign = headers[column].getAttribute("aria-sort") === "ascending" ? -1 : 1;
  headers.forEach((header) => header.removeAttribute("aria-sort"));
  headers[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  all.sort((a, b) => sign * (column in a.numbers
    ? a.numbers[column] - b.numbers[column]
    : collator.compare(a.cells[column], b.cells[column])));
  filter();
}

headers.forEach((header, column) => header.firstChild.addEventListener("click", () => sort(column)));
byId("filter").addEventListener("input", filter);
byId("previous").addEventListener("click", () => { first -= PAGE; draw(); });
byId("next").addEventListener("click", () => { first += PAGE; draw(); });
all.sort((a, b) => b.fault - a.fault || b.numbers[FOR] - a.numbers[FOR]);
filter();
"""
