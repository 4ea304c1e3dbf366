// Small helpers for the document. All text goes in as text nodes, and never as HTML.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} className
 * @param {string} label
 * @param {() => void} action
 */
export function button(className, label, action) {
  const made = element("button", className, label);
  made.addEventListener("click", action);
  return made;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Moves the focus among the buttons in `container`.
 * @param {HTMLElement} container
 * @param {number} distance
 */
export function moveFocus(container, distance) {
  const buttons = [...container.querySelectorAll("button")];
  const place = buttons.findIndex((candidate) => candidate === document.activeElement);
  buttons[clamp(place + distance, 0, buttons.length - 1)]?.focus();
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** A virtual register of MIR or machine IR, or a value of LLVM IR. */
export const REGISTER = /(%\d+|%[A-Za-z_.][\w.]*)/g;

/**
 * The text of an instruction, with each register in an element of its own.
 * @param {string} text
 */
export function instructionText(text) {
  const made = element("span", "text");
  text.split(REGISTER).forEach((part, index) => {
    made.append(index % 2 === 1 ? element("span", "register", part) : part);
  });
  return made;
}
