// A click on a heading sorts by its column. Empty cells go last in both directions.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const body = heading.closest("table").tBodies[0];
    const keyed = [...body.rows].map((row) => {
      const cell = row.cells[heading.cellIndex];
      return { row, key: cell.dataset.value ?? cell.textContent };
    });
    const compare = heading.className === "number"
      ? (a, b) => a - b
      : new Intl.Collator("en", { numeric: true }).compare;
    keyed.sort((a, b) => !a.key - !b.key || sign * compare(a.key, b.key));
    body.replaceChildren(...keyed.map(({ row }) => row));
  });
}

for (const button of document.querySelectorAll(".more button")) {
  button.addEventListener("click", () => {
    button.closest("figure").classList.remove("folded");
    button.parentNode.remove();
  });
}

// A phone shows no scroll bar, so a table that is wider than the screen says so.
const watcher = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    target.previousElementSibling.hidden = target.scrollWidth <= target.clientWidth;
  }
});
for (const rows of document.querySelectorAll(".rows")) watcher.observe(rows);

// MLflow shows the page in a frame that cannot follow a link to a part of itself.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  });
}
