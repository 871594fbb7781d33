// Messages between a component and its Python half (see component.py).

import {saveFile} from "./dom.js"

/** @import {Listener, Model, View} from "./types/host.ts" */

/** @type {WeakMap<View, Listener>} */
const listeners = new WeakMap()

/** @param {Record<string, string>} message A `filename`, and its `data` in base64. */
function download({filename, data}) {
  const text = atob(data)
  const bytes = new Uint8Array(text.length)
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i)
  saveFile(filename, new Blob([bytes]))
}

/**
 * @param {Model} model
 * @param {View} view
 * @param {Record<string, (message: Record<string, string>) => void>} handlers By the `kind` of Python's message.
 * @returns {(message: object) => void} Sends a message to Python.
 */
export function connect(model, view, handlers = {}) {
  // Or JupyterLab would take keys typed here as its own commands.
  view.root.el.setAttribute("data-lm-suppress-shortcuts", "true")
  view.el.onkeydown = (event) => event.stopPropagation()

  /** @type {Listener} */
  const listener = (text) => {
    const message = JSON.parse(text)
    const handle = message.kind === "download" ? download : handlers[message.kind]
    handle(message)
  }
  model.off("msg:custom", listeners.get(view)) // Panel keeps the listeners of earlier renders
  listeners.set(view, listener)
  model.on("msg:custom", listener)

  return (message) => {
    // BokehJS counts models that came in a patch as its own, and would send them all back with this message.
    view.model.document.create_json_patch([])
    model.send_msg(JSON.stringify(message))
  }
}
