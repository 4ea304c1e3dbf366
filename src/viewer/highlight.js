// Marks all that shares a line of the source with what was clicked. A value counts as the
// instruction that defines it, and is itself marked wherever it appears in that round.
document.addEventListener("click", ({ target }) => {
  const passes = target instanceof Element && target.closest(".passes");
  if (!passes) return;
  passes.querySelectorAll(".related").forEach((element) => element.classList.remove("related"));

  const name = target.matches("b") && target.textContent;
  const round = target.closest("section")?.getAttribute("data-round");
  const inRound = [...passes.querySelectorAll(`[data-round="${round}"] b`)];
  const values = inRound.filter((value) => value.textContent === name);
  const definition = values.find((value) => value.nextSibling?.textContent?.startsWith(":"));
  const clicked = target.closest("pre");
  const line = (definition ?? target).closest("[data-line]")?.getAttribute("data-line") ?? "0";
  const rows = line === "0" ? [] : passes.querySelectorAll(`[data-line="${line}"]`);
  [...values, ...rows].forEach((element) => element.classList.add("related"));

  for (const column of passes.querySelectorAll("pre")) {
    const first = column.querySelector(".related");
    if (column !== clicked && first instanceof HTMLElement) {
      column.scrollTop = first.offsetTop - column.clientHeight / 3;
    }
  }
});
