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
 * @param {HTMLElement} el Gets the notice at its top.
 * @param {AbortSignal} signal
 */
export function showSilence(view, el, signal) {
  const notice = h("p", {class: "unanswered", role: "alert"}, expectsKernel(view) ? WAITING.kernel : WAITING.server)
  /** @param {Event} event */
  const show = (event) => {
    if (!(/** @type {CustomEvent} */ (event).detail)) notice.remove()
    else if (!notice.parentNode) el.prepend(notice)
  }
  view.root.el.addEventListener(EVENT, show, {signal})
}
