"""The page's style and script. They are Python strings because Ansible ships only Python files with a module."""

from __future__ import annotations

STYLE = """
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --text: #1c2430; --quiet: #5b6675; --line: #e1e5ea;
  --use: #2f6fd0; --full: #c77700; --waits: #8793a3; --fault: #c0342b; --alert: #fdf0ef; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12161c; --card: #1b212a; --text: #e4e8ee; --quiet: #9aa5b4; --line: #303947;
    --use: #6ba1f0; --full: #e8a33d; --fault: #f08078; --alert: #33201f; }
}
body { margin: 0 auto; padding: 20px; max-width: 1400px; background: var(--page); color: var(--text);
  font: 14px/1.45 system-ui, "DejaVu Sans", sans-serif; }
h1 { margin: 0; font-size: 22px; }
h2 { margin: 0; font-size: 17px; }
p { margin: 2px 0 0; color: var(--quiet); }
code { overflow-wrap: anywhere; user-select: all; }
section { min-width: 0; padding: 16px; background: var(--card); border: 1px solid var(--line); border-radius: 8px; }
.alert { margin-top: 10px; padding: 8px 12px; color: var(--text); background: var(--alert);
  border-left: 4px solid var(--fault); border-radius: 4px; }
.queues { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(440px, 100%), 1fr)); gap: 16px;
  margin: 16px 0; }
figure, figure + p { margin: 14px 0 0; }
figcaption { margin-bottom: 2px; font-weight: 600; }
.bar { display: grid; grid-template-columns: 38% 1fr 36%; gap: 10px; align-items: center; font-size: 13px; }
.bar span:first-child { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.bar span:last-child { color: var(--quiet); }
svg { width: 100%; height: 11px; background: var(--line); border-radius: 3px; }
rect { fill: var(--use); }
.full { fill: var(--full); }
.waits { fill: var(--waits); }
.fault { fill: var(--fault); color: var(--fault); }
#changes { margin-bottom: 16px; overflow-wrap: anywhere; }
summary { margin-top: 6px; cursor: pointer; }
details p { margin-left: 16px; }
#work { overflow-x: auto; }
.controls { display: flex; flex-wrap: wrap; gap: 10px; align-items: center; margin-bottom: 8px; }
#range { margin-left: auto; color: var(--quiet); }
input, .controls button { padding: 4px 10px; font: inherit; color: inherit; background: var(--card);
  border: 1px solid var(--line); border-radius: 5px; }
button:disabled { opacity: .45; }
table { width: 100%; border-collapse: collapse; font-size: 12px; }
th, td { padding: 5px 8px 5px 0; text-align: left; vertical-align: top; white-space: nowrap;
  border-top: 1px solid var(--line); }
td:first-child, td:last-child { white-space: normal; overflow-wrap: anywhere; min-width: 14em; }
th button { padding: 0; font: inherit; font-weight: 600; color: inherit; background: none; border: 0; cursor: pointer; }
th[aria-sort=ascending] button::after { content: " \\25b2"; }
th[aria-sort=descending] button::after { content: " \\25bc"; }
"""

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
