// A notebook may draw a stored output before its kernel is attached, and drops what is sent until then.

/** @import {CommManager, View} from "./types/host.ts" */

const FIRST_RETRY = 250 // milliseconds
const JUPYTERLAB_GIVES_UP = 3000 // its extension for Panel looks for the kernel this long, and never again

/**
 * Whether `promise` resolves in time.
 * @param {Promise<void>} promise
 * @param {number} milliseconds
 * @returns {Promise<boolean>}
 */
function within(promise, milliseconds) {
  return Promise.race([promise.then(() => true), new Promise((resolve) => setTimeout(resolve, milliseconds, false))])
}

/**
 * The pauses double, since a kernel that is only busy will answer every request.
 * @param {() => Promise<void>} ask Resolves with the answer.
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export function askUntilAnswered(ask, signal) {
  return new Promise((resolve) => {
    let answered = false
    /** @param {number} pause */
    const attempt = (pause) => {
      if (answered || signal.aborted) return
      ask().then(() => {
        answered = true
        resolve()
      })
      setTimeout(attempt, pause, 2 * pause)
    }
    attempt(FIRST_RETRY)
  })
}

/** @param {View} view */
function commManager(view) {
  const root = view.model.document?.roots().find(({type}) => type.endsWith(".CommManager"))
  return /** @type {CommManager | undefined} */ (root)
}

/**
 * False on a served page, and in a notebook that was exported as HTML.
 * @param {View} view
 */
export function expectsKernel(view) {
  return Boolean(commManager(view)?._client_comm)
}

/**
 * Panel 1.9 sends each of Python's updates back to it, where a late one undoes a newer update.
 * @param {View} view
 */
export function stopEchoes(view) {
  const manager = commManager(view)
  if (!manager) return
  const forward = Object.getPrototypeOf(manager)._document_changed
  manager._document_changed = (event) => {
    if (event.sync) forward.call(manager, event)
  }
}

/**
 * Open the channel anew if JupyterLab found no kernel for it.
 * @param {View} view
 */
function reopenChannel(view) {
  const manager = commManager(view)
  if (manager?._client_comm?.active !== false) return
  delete manager.ns.comms[manager.client_comm_id]
  manager.initialize()
}

/**
 * Keep looking for the kernel until it has answered.
 * @param {View} view
 * @param {Promise<void>} answered
 * @param {AbortSignal} signal
 */
export async function seekKernel(view, answered, signal) {
  while (!(await within(answered, JUPYTERLAB_GIVES_UP)) && !signal.aborted) reopenChannel(view)
}
