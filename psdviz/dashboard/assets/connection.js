// Messages between a component and its Python half (see component.py).

import {saveFile} from "./dom.js"
import {askUntilAnswered, expectsKernel, stopEchoes} from "./kernel.js"
import {reportSilence} from "./silence.js"

/** @import {Listener, Model, View} from "./types/host.ts" */
/** @typedef {(message: Record<string, string>) => void} Handler */

/**
 * @typedef {object} Connection
 * @property {(message: object) => Promise<void>} post Sends a message to Python, and resolves once that has handled it.
 * @property {Promise<void>} answered Resolves once the component holds Python's current values.
 * @property {AbortSignal} signal Aborts when the component is removed or drawn anew.
 */

const PATIENCE = 4000 // milliseconds without an answer, before the lab says so

/** @type {WeakMap<View, () => void>} */
const closers = new WeakMap()

/** @param {string} base64 */
export function decode(base64) {
  const text = atob(base64)
  const bytes = new Uint8Array(text.length)
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i)
  return bytes.buffer
}

/**
 * @param {Model} model
 * @param {View} view
 * @param {Record<string, Handler>} handlers By the `kind` of Python's message.
 * @returns {Connection}
 */
export function connect(model, view, handlers = {}) {
  // Or JupyterLab would take keys typed here as its own commands.
  view.root.el.setAttribute("data-lm-suppress-shortcuts", "true")
  view.el.onkeydown = (event) => event.stopPropagation()

  /** @type {Map<string, () => void>} */
  const unconfirmed = new Map()
  let silenceTimer = 0
  const expectAnswer = () => {
    if (!view.model.tags.includes("served") && !expectsKernel(view)) return
    silenceTimer ||= setTimeout(reportSilence, PATIENCE, view, true)
  }
  /** @type {Record<string, Handler>} */
  const all = {
    ...handlers,
    download: ({filename, data}) => saveFile(filename, new Blob([decode(data)])),
    confirmed({ticket}) {
      if (!unconfirmed.has(ticket)) return // it is for another view of this component
      // Python answers in order, so what was sent before this has been handled, or never will be.
      for (const [sent, resolve] of unconfirmed) {
        unconfirmed.delete(sent)
        resolve()
        if (sent === ticket) break
      }
      clearTimeout(silenceTimer)
      silenceTimer = 0
      reportSilence(view, false)
      if (unconfirmed.size) expectAnswer()
    },
    parameters({plain, binary}) {
      const buffers = Object.entries(binary).map(([name, data]) => [name, decode(data)])
      view.model.data.setv(Object.assign(Object.fromEntries(buffers), plain), {sync: false})
    },
  }
  /** @type {Listener} */
  const listener = (text) => {
    const message = JSON.parse(text)
    all[message.kind](message)
  }
  const closing = new AbortController()
  const {signal} = closing
  const close = () => {
    model.off("msg:custom", listener)
    clearTimeout(silenceTimer)
    closing.abort()
  }
  closers.get(view)?.() // Panel keeps the listeners of earlier renders
  closers.set(view, close)
  model.on("remove", close)
  model.on("msg:custom", listener)

  /** @param {object} message */
  const post = async (message) => {
    const ticket = String(Math.random())
    // BokehJS counts models that came in a patch as its own, and would send them all back with this message.
    view.model.document?.create_json_patch([])
    model.send_msg(JSON.stringify({...message, ticket}))
    expectAnswer()
    await new Promise((resolve) => unconfirmed.set(ticket, () => resolve(null)))
  }
  if (!expectsKernel(view)) return {post, answered: Promise.resolve(), signal}

  stopEchoes(view)
  // A notebook stores a cell's output as it first was, and shows that again after a reload.
  const answered = askUntilAnswered(() => post({resend: true}), signal)
  return {post: (message) => answered.then(() => post(message)), answered, signal}
}
