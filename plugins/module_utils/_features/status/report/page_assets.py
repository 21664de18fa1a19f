"""The page's script. It is a Python string because Ansible ships only Python files with a module."""

from __future__ import annotations

SCRIPT = """
"use strict";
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
    for (const cell of row.cells) line.insertCell().textContent = cell;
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
