// Keeps the form's elements in step with its items. An element that stays keeps its focus and its state.

import {connect} from "./connection.js"
import {BUILDERS} from "./controls.js"
import {copyToClipboard, h, saveFile} from "./dom.js"
import {announceHold} from "./live.js"
import {hearSilence} from "./silence.js"
import {inheritingFocus, keepingFocus, keepingPlace} from "./steady.js"

/** @import {RenderContext} from "./types/host.ts" */
/** @import {AnyItem, Control, Form, Items} from "./types/items.ts" */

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
/** @type {{[Kind in keyof Items]?: string}} */
const ALSO_UPDATED = {button: "style", link: "step"}

/** @type {WeakMap<HTMLElement, Map<string, Control<AnyItem>>>} Each list's controls, by `reuseKey`. */
const controlsIn = new WeakMap()

/** @param {AnyItem} item */
function reuseKey(item) {
  const updated = [...UPDATED_FIELDS, ALSO_UPDATED[item.kind]]
  return JSON.stringify(Object.entries(item).filter(([name]) => !updated.includes(name)))
}

/**
 * While an edit is on its way, what Python says of its control is out of date, and would undo the edit on screen.
 * @template {keyof Items} Kind
 * @param {Kind} kind
 * @param {Items[Kind]} item
 * @param {Form} form
 */
function build(kind, item, form) {
  let latest = item
  let unanswered = 0
  /** @param {Items[Kind]} next */
  const update = (next) => {
    latest = next
    if (!unanswered) control.update?.(next)
  }
  /** @param {unknown} [value] */
  const send = async (value) => {
    unanswered++
    await form.post({key: item.key, value})
    unanswered--
    update(latest)
  }
  const control = BUILDERS[kind](item, send, form)
  control.element.toggleAttribute("data-pauses", Boolean(item.pauses))
  return {...control, update}
}

/**
 * @param {HTMLElement} list
 * @param {AnyItem[]} items
 * @param {Form} form
 */
function reconcile(list, items, form) {
  const before = controlsIn.get(list)
  const keys = items.map(reuseKey)
  const controls = items.map((item, index) => before?.get(keys[index]) ?? build(item.kind, item, form))
  controlsIn.set(list, new Map(controls.map((control, index) => [keys[index], control])))
  for (const child of [...list.children]) if (!controls.some(({element}) => element === child)) child.remove()
  for (const [index, control] of controls.entries()) {
    if (list.children[index] !== control.element) list.insertBefore(control.element, list.children[index] ?? null)
    control.update?.(items[index])
    if (control.list) reconcile(control.list, items[index].children, form)
  }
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

/**
 * On a phone the sidebar is a drawer under the plots, and this button folds it away.
 * @param {HTMLElement} drawer
 */
function drawerHandle(drawer) {
  const handle = h("button", {class: "handle", "aria-expanded": "true"}, "Controls")
  handle.onclick = () => {
    handle.ariaExpanded = String(!drawer.classList.toggle("folded"))
  }
  return handle
}

/** @param {RenderContext<{spec: string}>} context */
export function render({model, view, el}) {
  const root = h("div", {class: "items root"})
  const connection = connect(model, view, {script: ({text}) => showScript(el, text)})
  /** @type {Form} */
  const form = {...connection, hold: (held) => announceHold(view, held)}
  const update = () => reconcile(root, JSON.parse(model.spec), form)
  model.on("spec", () => keepingPlace(root, () => keepingFocus(root, update)))
  hearSilence(view, (silent) => root.classList.toggle("silent", silent), form.signal)
  model.on("after_render", inheritingFocus(root))
  update()
  if (view.model.css_classes.includes("sidebar")) el.append(drawerHandle(el))
  el.append(root)
}
