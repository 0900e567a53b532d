// A click on a column's title sorts the rows by it, and another turns the order round.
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
