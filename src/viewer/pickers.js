// The row of passes and the list of functions.

import { button, byId, clamp, counted, element } from "./dom.js";
import { MILESTONES } from "./lessons.js";
import { isNotable } from "./trace.js";

/** A longer list of functions is cut short until the filter narrows it. */
const MAX_LISTED_FUNCTIONS = 200;

/** A button for each pass. Those that changed nothing share one, which opens them. */
export class PassPicker {
  /** @param {import("./viewer.js").Viewer} viewer */
  constructor(viewer) {
    this.viewer = viewer;
    this.root = byId("passes");
    this.showsAll = false;
  }

  /**
   * @param {import("./trace.js").Stage[]} stages
   * @param {string[]} chosen
   */
  show(stages, chosen) {
    const focused = this.root.contains(document.activeElement) ? document.activeElement?.id : undefined;
    const isPlain = (/** @type {import("./trace.js").Stage} */ stage) =>
      !isNotable(stage) && !MILESTONES.includes(stage.name) && !chosen.includes(stage.name);
    const buttons = stages
      .filter((stage) => this.showsAll || !isPlain(stage))
      .map((stage) => this.passButton(stage, chosen.includes(stage.name)));
    const hidden = stages.filter(isPlain).length;
    if (hidden > 0) {
      const label = this.showsAll ? `hide the ${hidden} that changed nothing` : `${hidden} more changed nothing`;
      const gap = button("gap", label, () => {
        this.showsAll = !this.showsAll;
        this.show(stages, chosen);
      });
      gap.id = "unchanged-passes";
      gap.setAttribute("aria-expanded", String(this.showsAll));
      buttons.push(gap);
    }
    this.root.replaceChildren(...buttons);
    if (focused) (document.getElementById(focused) ?? buttons.at(-1))?.focus();
  }

  /**
   * @param {import("./trace.js").Stage} stage
   * @param {boolean} isChosen
   */
  passButton({ name, hasChanged }, isChosen) {
    const made = button(hasChanged ? "" : "unchanged", name, () => this.viewer.togglePass(name));
    made.id = `pass-${name}`;
    made.title = this.viewer.lesson(name);
    made.classList.toggle("milestone", MILESTONES.includes(name));
    made.setAttribute("aria-pressed", String(isChosen));
    return made;
  }
}

/** A dialog with a filter and the functions that match it. */
export class FunctionPicker {
  /**
   * @param {{name: string, bytes: number | null}[]} functions
   * @param {(name: string) => void} choose
   */
  constructor(functions, choose) {
    this.functions = functions;
    this.choose = choose;
    this.dialog = /** @type {HTMLDialogElement} */ (byId("functions"));
    this.filter = /** @type {HTMLInputElement} */ (byId("filter"));
    this.list = byId("function-list");
    /** @type {string[]} */
    this.listed = [];
    this.cursor = 0;
    this.filter.addEventListener("input", () => this.update());
    this.dialog.addEventListener("keydown", (event) => this.press(event));
    byId("open-functions").addEventListener("click", () => this.open());
  }

  open() {
    this.filter.value = "";
    this.dialog.showModal();
    this.update();
  }

  update() {
    const wanted = this.filter.value.trim().toLowerCase();
    const found = this.functions.filter(({ name }) => name.toLowerCase().includes(wanted));
    const isExact = (/** @type {{name: string}} */ { name }) => Number(name.toLowerCase() === wanted);
    const shown = found.sort((first, second) => isExact(second) - isExact(first)).slice(0, MAX_LISTED_FUNCTIONS);
    this.listed = shown.map(({ name }) => name);
    this.list.replaceChildren(
      ...shown.map(({ name, bytes }, index) => {
        const size = bytes === null ? "no code" : counted(bytes, "byte");
        const row = element("div", "row", element("span", "text", name), element("span", "detail", size));
        row.id = `listed-${index}`;
        row.setAttribute("role", "option");
        row.addEventListener("click", () => this.accept(index));
        return row;
      }),
    );
    const part = shown.length < found.length ? `The first ${shown.length} of ` : "";
    byId("function-count").textContent = part + counted(found.length, "function");
    this.moveCursor(0);
  }

  /** @param {number} index */
  moveCursor(index) {
    this.list.children[this.cursor]?.classList.remove("chosen");
    this.cursor = clamp(index, 0, this.listed.length - 1);
    this.list.children[this.cursor]?.classList.add("chosen");
    this.list.children[this.cursor]?.scrollIntoView({ block: "nearest" });
    this.filter.setAttribute("aria-activedescendant", `listed-${this.cursor}`);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const distance = { ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20 }[event.key];
    if (distance) this.moveCursor(this.cursor + distance);
    else if (event.key === "Enter") this.accept(this.cursor);
    else return;
    event.preventDefault();
  }

  /** @param {number} index */
  accept(index) {
    if (index >= this.listed.length) return;
    this.dialog.close();
    this.choose(this.listed[index]);
  }
}
