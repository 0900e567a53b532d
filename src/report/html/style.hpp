#pragma once

namespace provenn::html {

/// Green is for what is proved, red for what violates, and blue for enclosures. The colours also
/// differ in lightness, for print and for readers who cannot tell red from green.
inline constexpr const char* style_sheet = R"css(
:root { color-scheme: light; --ink: #1c2530; --faint: #566270; --rule: #d5dae0; --paper: #f4f6f8;
  --green: #0b6b57; --red: #b3301a; --blue: #2563a8; --amber: #7d5700; }
* { box-sizing: border-box; print-color-adjust: exact; }
body { max-width: 62rem; margin: 0 auto; padding: 1.5rem; background: #fff; color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
header p, footer, figcaption, .aside, dt { color: var(--faint); }
header p { margin: 0; font-size: .8rem; letter-spacing: .08em; text-transform: uppercase; }
h1 { margin: .1rem 0 1rem; font-size: 1.6rem; line-height: 1.25; }
h2 { margin: 1.8rem 0 .6rem; padding-bottom: .2rem; border-bottom: 1px solid var(--rule);
  font-size: 1.15rem; }
h3 { margin: 1rem 0 .4rem; font-size: 1rem; }
article > h1 { margin-top: 3.5rem; padding-top: 1.2rem; border-top: 3px solid var(--ink); }
p, ul { margin: .5rem 0; }
a { color: var(--blue); }
footer { margin-top: 2.5rem; }
footer, figcaption, .aside, .legend { font-size: .87rem; }
code, pre { font: .9em/1.45 ui-monospace, monospace; }
code { padding: .1em .3em; border-radius: 3px; background: var(--paper); white-space: pre-wrap; }
pre { max-height: 32rem; margin: .5rem 0; padding: .7rem; overflow: auto; border-radius: 4px;
  background: var(--paper); white-space: pre-wrap; }
details { margin: .5rem 0; }
summary { color: var(--blue); cursor: pointer; }
dl { display: grid; grid-template-columns: minmax(6rem, max-content) 1fr; gap: .25rem 1.2rem; }
dd { margin: 0; }
.hash { display: block; color: var(--faint); font: .75rem ui-monospace, monospace; }

.holds, .right { --tone: var(--green); --tint: #e2f4ee; }
.violated, .wrong { --tone: var(--red); --tint: #fceae6; }
.unknown, .timed-out, .unsolved, .error, .warning { --tone: var(--amber); --tint: #fdf3d8; }
.verdict, .warning { padding: .7rem 1rem; border-left: 6px solid var(--tone); border-radius: 4px;
  background: var(--tint); }
.verdict strong { display: block; color: var(--tone); font-size: 1.5rem; line-height: 1.3; }
.warning { padding: .4rem 1rem; white-space: pre-wrap; }
.badge { padding: .1em .55em; border-radius: 1em; background: var(--tint); color: var(--tone);
  font-weight: 600; white-space: nowrap; }
.counts { display: flex; flex-wrap: wrap; gap: .7rem; }
.counts .verdict { min-width: 8rem; margin: 0; }

.scrolls { max-height: 36rem; margin: .6rem 0; overflow: auto; }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums;
  overflow-wrap: normal; }
th, td { padding: .25rem .7rem; border-bottom: 1px solid var(--rule); text-align: left; }
thead th { position: sticky; top: 0; background: var(--paper); white-space: nowrap; }
.numbers td, .numbers th, .number { text-align: right; white-space: nowrap; }
.numbers .words { text-align: left; }
.sortable { width: 100%; }
.sortable .name { min-width: 9rem; overflow-wrap: anywhere; }
.changed { background: #ffe9a8; font-weight: 700; }
.changed small { color: var(--faint); font-weight: 400; }
.last th, .last .words { background: #fceae6; color: var(--red); font-weight: 700; }
th button { padding: 0; border: 0; background: none; color: inherit; font: inherit;
  cursor: pointer; }
th button::after { content: " ↕"; color: #98a2ad; }
[aria-sort=ascending] button::after { content: " ↑"; color: inherit; }
[aria-sort=descending] button::after { content: " ↓"; color: inherit; }

figure { margin: 1rem 0; break-inside: avoid; }
.panels { display: flex; flex-wrap: wrap; gap: .4rem 1.2rem; }
.panels > div { max-width: 100%; }
.panels h4 { margin: .3rem 0 .1rem; font-size: .9rem; text-align: center; }
.panels img { display: block; max-width: 100%; border: 1px solid var(--rule);
  image-rendering: pixelated; }
.legend { display: flex; flex-wrap: wrap; gap: .2rem 1.3rem; padding: 0; list-style: none; }
.beside { display: flex; flex-wrap: wrap; gap: 0 1rem; align-items: flex-start; }
.beside .legend { flex-direction: column; gap: .4rem; }
.legend li { display: flex; align-items: center; gap: .4rem; }
.legend svg { flex: none; }
.legend path:not(.line, .border) { stroke: #98a2ad; stroke-width: 1; }
.plot { display: block; max-width: 100%; }
.plot text { fill: var(--faint); font-size: 12px; text-anchor: middle; }
.plot .y { text-anchor: end; dominant-baseline: central; }
.plot .title { fill: var(--ink); font-size: 13px; }
.frame, .tick { fill: none; stroke: #8792a0; }
.safe { fill: #9edbc8; }
.violating { fill: #d9543a; }
.mixed { fill: #f5b183; }
.undecided { fill: #c9ced6; }
.excluded { fill: #fff; }
.veil { fill: #fff; fill-opacity: .6; }
.border:not(.safe) { fill: none; }
.border { stroke: var(--ink); stroke-width: 2; }
.band { fill: #dcf2e9; }
.goal { fill: #fbeec1; }
.breach { fill: #fbe0da; }
.envelope { fill: var(--blue); fill-opacity: .25; stroke: var(--blue); stroke-width: 1; }
.bounded { fill: #a9c7ea; stroke: var(--blue); }
.reached { fill: var(--blue); }
.line { fill: none; stroke: var(--tone, var(--ink)); stroke-width: 2; stroke-linejoin: round; }
.line.sample { stroke: #39485a; stroke-width: .8; stroke-opacity: .6; }
.line.dashed { stroke-dasharray: 5 4; }
.dot { fill: var(--tone, var(--ink)); stroke: #fff; stroke-width: 1.5; }
.dot.small { stroke: none; }
.dot.witness { fill: #ffd43b; stroke: var(--ink); stroke-width: 2; }
@media print { .scrolls, pre { max-height: none; overflow: visible; } }
)css";

/// A click on a column's title sorts the rows by it, and another turns the order round.
inline constexpr const char* sorting_script = R"js(
const collator = new Intl.Collator("en", {numeric: true});
for (const button of document.querySelectorAll(".sortable th button")) {
  button.addEventListener("click", () => {
    const title = button.closest("th");
    const body = title.closest("table").tBodies[0];
    const sign = title.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of title.parentNode.cells) other.removeAttribute("aria-sort");
    title.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const text = (row) => row.cells[title.cellIndex].textContent;
    const order = title.classList.contains("number") ? (a, b) => a - b : collator.compare;
    const rows = [...body.rows].sort(
      (a, b) => !text(a) - !text(b) || sign * order(text(a), text(b)));
    for (const row of rows) body.append(row);
  });
}
)js";

}  // namespace provenn::html
