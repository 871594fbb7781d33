// Previews while a slider, a wall or a spike is held (see previews.py). One request is in flight at a time,
// and only the newest value waits behind it, so nothing queues on a slow network.
/** @import {View} from "./types/host.ts" */
/** @import {BoardMessage, Held} from "./types/scene.ts" */

const EVENT = "psdviz-hold"
const REST = 60 // milliseconds without a move after a picture, which a hand that is under way does not leave

/**
 * A form tells its lab's board what is held, or with null that it was let go.
 * @param {View} view
 * @param {Held | null} held
 */
export function announceHold(view, held) {
  view.parent.el.dispatchEvent(new CustomEvent(EVENT, {detail: held}))
}

/**
 * @param {View} view
 * @param {(held: Held | null) => void} listener
 * @param {AbortSignal} signal
 */
export function hearHolds(view, listener, signal) {
  view.parent.el.addEventListener(EVENT, (event) => listener(/** @type {CustomEvent} */ (event).detail), {signal})
}

/**
 * @param {(message: BoardMessage) => void} post
 * @param {object} board
 * @param {() => boolean} board.begin Says whether the scene on the board has previews.
 * @param {(content: ArrayBuffer) => void} board.paint
 * @param {() => void} board.released
 */
export function createLive(post, {begin, paint, released}) {
  /** @type {Held | null} */
  let newest = null
  let [holding, waiting] = [false, false]
  let restTimer = 0

  const ask = () => {
    waiting = newest !== null
    if (newest) post({held: newest})
    newest = null
  }

  return {
    holding: () => holding,

    /** @param {Held | null} held The final value must have been sent before the null. */
    hold(held) {
      newest = held
      clearTimeout(restTimer)
      if (held) {
        holding ||= begin()
        if (holding && !waiting) ask()
      } else if (holding) {
        holding = waiting = false
        post({released: true})
        released()
      }
    },

    /** @param {ArrayBuffer} content */
    answered(content) {
      if (!holding) return
      ask() // first, so that Python works while the browser paints
      if (!waiting) restTimer = setTimeout(post, REST, {resting: true})
      paint(content)
    },
  }
}
