// The parts that controls are made of.
import {h, newId} from "./dom.js"

/** @import {Attributes} from "./dom.js" */
/** @import {BoxValue, Control, Labelled} from "./types/items.ts" */

/** @param {number | null} value */
export function shortNumber(value) {
  if (value == null) return ""
  const size = Math.abs(value)
  if (Number.isInteger(value) && size < 1e7) return String(value)
  const rounded = Number(value.toPrecision(size < 0.01 ? 4 : 5)) // so that it fits a slider's box
  return size < 1e-3 || size >= 1e7 ? rounded.toExponential().replace("e+", "e") : String(rounded)
}

/**
 * A label, the inputs, the help text and a place for an error. The label names the last input that has no name.
 * @template {Labelled} Item
 * @param {Item} item
 * @param {HTMLElement[]} inputs
 * @param {(item: Item) => void} update
 * @returns {Control<Item>}
 */
export function labelled(item, inputs, update) {
  const id = newId()
  const error = h("div", {class: "error", role: "alert"})
  const main = inputs.findLast((input) => input.matches("input, select, textarea") && !input.ariaLabel)
  if (main) Object.assign(main, {id}).setAttribute("aria-describedby", `${id}-help`)
  const label =
    item.label &&
    !item.bare &&
    !item.style?.endsWith("tabs") &&
    h(main ? "label" : "span", {class: item.help ? "label helped" : "label", for: main && id}, item.label)
  const help = item.help && h("div", {class: "help", role: "tooltip", id: `${id}-help`}, item.help)
  const attributes = {class: `control ${item.kind}`, "data-key": item.key, title: !label && item.help}
  const element = h("div", attributes, label, ...inputs, help, error)
  return {
    element,
    update(item) {
      if (item.error && error.textContent !== item.error) {
        element.closest("details")?.setAttribute("open", "")
        requestAnimationFrame(() => error.scrollIntoView({block: "nearest"}))
      }
      error.textContent = item.error
      element
        .querySelector(":scope > :is([type=text], textarea)")
        ?.setAttribute("aria-invalid", item.error ? "true" : "false")
      update(item)
    },
  }
}

/**
 * A box that never loses what the user is typing, or what was just refused.
 * @param {Attributes} attributes
 * @param {(text: string) => void} send
 * @param {"input" | "textarea"} tag
 */
export function textBox(attributes, send, tag = "input") {
  let typing = false
  const verbatim = {spellcheck: "false", autocomplete: "off", autocapitalize: "off"}
  const input = h(tag, {type: tag === "input" && "text", ...verbatim, ...attributes})
  input.oninput = () => {
    typing = true
  }
  input.onblur = () => {
    typing = false
  }
  input.onchange = () => {
    typing = false
    send(input.value)
  }
  /** @type {(value: BoxValue, refused: boolean) => void} */
  const show = (value, refused) => {
    if (!typing && !refused) input.value = typeof value === "string" ? value : shortNumber(value)
  }
  return {input, show}
}
