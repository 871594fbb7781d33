// A lab whose Python does not answer says so, and fades its plots. Any of its components may notice.

import {h} from "./dom.js"
import {expectsKernel} from "./kernel.js"

/** @import {View} from "./types/host.ts" */

const EVENT = "psdviz-silence"
const WAITING = {
  server: "Waiting for psdviz. Until it answers, the plots may be for other settings. If this stays, reload the page.",
  kernel:
    "Waiting for the kernel. Until it answers, the plots may be for other settings. " +
    "If the kernel is idle, run this cell again.",
}

/**
 * @param {View} view
 * @param {boolean} silent
 */
export function reportSilence(view, silent) {
  view.root.el.dispatchEvent(new CustomEvent(EVENT, {detail: silent}))
}

/**
 * @param {View} view
 * @param {(silent: boolean) => void} listener
 * @param {AbortSignal} signal
 */
export function hearSilence(view, listener, signal) {
  view.root.el.addEventListener(EVENT, (event) => listener(/** @type {CustomEvent} */ (event).detail), {signal})
}

/**
 * @param {View} view
 * @param {HTMLElement} el Gets the notice at its top.
 * @param {AbortSignal} signal
 */
export function showSilence(view, el, signal) {
  const notice = h("p", {class: "unanswered", role: "alert"}, expectsKernel(view) ? WAITING.kernel : WAITING.server)
  /** @param {boolean} silent */
  const show = (silent) => {
    if (!silent) notice.remove()
    else if (!notice.parentNode) el.prepend(notice)
  }
  hearSilence(view, show, signal)
}
