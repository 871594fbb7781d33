// Keeps the form's elements in step with its items. An element that stays keeps its focus and its state.

import {connect} from "./connection.js"
import {BUILDERS} from "./controls.js"
import {copyToClipboard, h, saveFile} from "./dom.js"

/** @import {RenderContext} from "./types/host.ts" */
/** @import {AnyItem, Control, FormMessage, Items} from "./types/items.ts" */

// A control updates these in place. A change to any other field builds it anew.
const UPDATED_FIELDS = [
  "value",
  "error",
  "refused",
  "children",
  "folded",
  "level",
  "headline",
  "detail",
  "facts",
  "progress",
  "text",
]

/** @type {WeakMap<HTMLElement, Map<string, Control<AnyItem>>>} Each list's controls, by `reuseKey`. */
const controlsIn = new WeakMap()

/** @param {AnyItem} item */
function reuseKey(item) {
  const updated = item.kind === "button" ? [...UPDATED_FIELDS, "style"] : UPDATED_FIELDS
  return JSON.stringify(Object.entries(item).filter(([name]) => !updated.includes(name)))
}

/**
 * @template {keyof Items} Kind
 * @param {Kind} kind
 * @param {Items[Kind]} item
 * @param {(message: FormMessage) => void} post
 */
function build(kind, item, post) {
  const control = BUILDERS[kind](item, (value) => post({key: item.key, value}), post)
  control.element.toggleAttribute("data-pauses", Boolean(item.pauses))
  return control
}

/**
 * @param {HTMLElement} list
 * @param {AnyItem[]} items
 * @param {(message: FormMessage) => void} post
 */
function reconcile(list, items, post) {
  const before = controlsIn.get(list)
  const keys = items.map(reuseKey)
  const controls = items.map((item, index) => before?.get(keys[index]) ?? build(item.kind, item, post))
  controlsIn.set(list, new Map(controls.map((control, index) => [keys[index], control])))
  for (const child of [...list.children]) if (!controls.some(({element}) => element === child)) child.remove()
  for (const [index, control] of controls.entries()) {
    if (list.children[index] !== control.element) list.insertBefore(control.element, list.children[index] ?? null)
    control.update?.(items[index])
    if (control.list) reconcile(control.list, items[index].children, post)
  }
}

/**
 * A control whose range or options change is built anew, and must get the keyboard back.
 * @param {HTMLElement} root
 * @param {() => void} change
 */
function keepingFocus(root, change) {
  const tree = root.getRootNode()
  const focused = tree instanceof ShadowRoot ? tree.activeElement : null
  const key = focused?.closest("[data-key]")?.getAttribute("data-key")
  change()
  if (!key || !focused || focused.isConnected) return
  const type = focused.getAttribute("type")
  const control = root.querySelector(`[data-key="${CSS.escape(key)}"]`)
  const successor = control?.querySelector(type === "radio" ? ":checked" : `[type="${type}"], select, button`)
  if (successor instanceof HTMLElement) successor.focus()
}

/**
 * @param {HTMLElement} parent
 * @param {string} text
 */
function showScript(parent, text) {
  const copy = h("button", {autofocus: true}, "Copy")
  const save = h("button", {}, "Save as .py")
  const close = h("button", {}, "Close")
  const dialog = h(
    "dialog",
    {"aria-label": "Python script"},
    h("h2", {}, "This view as a Python script"),
    h("pre", {tabindex: 0}, text),
    h("footer", {}, copy, save, close),
  )
  copy.onclick = () => copyToClipboard(text, copy)
  save.onclick = () => saveFile("psdviz_view.py", new Blob([text]))
  close.onclick = () => dialog.close()
  dialog.onclose = () => dialog.remove()
  parent.append(dialog)
  dialog.showModal()
}

/** @param {RenderContext<{spec: string}>} context */
export function render({model, view, el}) {
  const root = h("div", {class: "items root"})
  const post = connect(model, view, {script: ({text}) => showScript(el, text)})
  const draw = () => keepingFocus(root, () => reconcile(root, JSON.parse(model.spec), post))
  model.on("spec", draw)
  draw()
  return root
}
