// Upright and level lines that can be dragged, such as walls. A ghost follows the pointer at once, and the line
// itself with each preview.

import {h} from "./dom.js"
import {coordinateAt, coordinateText, frameAt, REACH, STILL} from "./gestures.js"

/** @import {Figure} from "./figure.js" */
/** @import {AxisName, LineMove} from "./types/scene.ts" */
/** @typedef {{handle: string, axis: AxisName, value: number}} Line */

const LINGER = 700 // milliseconds for which the ghost waits for a result, which a refused move never brings
const THICKNESS = 3 // pixels

/**
 * @param {HTMLElement} body
 * @param {Figure} figure
 * @param {() => boolean} enabled
 * @param {(move: LineMove) => void} onMove
 * @param {(move: LineMove | null) => void} hold
 */
export function draggableLines(body, figure, enabled, onMove, hold) {
  const label = h("output")
  const ghost = h("div", {class: "ghost", "aria-hidden": "true"}, label)
  /** @type {{line: Line, event: PointerEvent, end?: number} | null} */
  let press = null
  let timer = 0

  /**
   * @param {PointerEvent} event
   * @returns {Line | undefined}
   */
  const lineNear = (event) => {
    const frame = frameAt(figure.plot, event)
    if (!enabled() || !frame?.inside) return undefined
    let nearest
    let reach = event.pointerType === "mouse" ? REACH.mouse : REACH.finger
    for (const [index, {handle, glyph}] of (figure.chart?.layers ?? []).entries()) {
      if (!handle || glyph === "scatter") continue
      /** @type {AxisName} */
      const axis = glyph === "vspan" ? "x" : "y"
      const value = Number(figure.renderers[index].data_source.get_column(axis)?.[0])
      const distance = Math.abs(frame[`${axis}_scale`].compute(value) - frame[axis])
      if (distance <= reach) [nearest, reach] = [{handle, axis, value}, distance]
    }
    return nearest
  }
  const settle = () => {
    if (!press) ghost.remove()
  }

  /** @param {PointerEvent} event */
  const begin = (event) => {
    const line = event.isPrimary && !event.button && lineNear(event)
    if (!line) return
    event.stopPropagation() // or Bokeh would start a zoom
    body.setPointerCapture(event.pointerId)
    clearTimeout(timer)
    press = {line, event}
  }
  /** @param {PointerEvent} event */
  const move = (event) => {
    if (press?.event.pointerId !== event.pointerId) return
    const [frame, {axis}] = [frameAt(figure.plot, event), press.line]
    const travel = Math.abs(event[axis] - press.event[axis])
    if (!frame || (press.end === undefined && travel <= STILL)) return
    const {left, right, top, bottom, width, height} = frame.bbox
    const [low, high] = axis === "x" ? [left, right] : [top, bottom]
    const [scale, pixel] = [frame[`${axis}_scale`], Math.min(Math.max(frame[axis], low), high)]
    const edge = pixel - THICKNESS / 2
    const box = axis === "x" ? [edge, top, THICKNESS, height] : [left, edge, width, THICKNESS]
    ghost.style.cssText = ["left", "top", "width", "height"].map((name, at) => `${name}: ${box[at]}px`).join(";")
    label.textContent = coordinateText(scale, pixel)
    press.end = coordinateAt(scale, pixel)
    body.append(ghost)
    hold({handle: press.line.handle, start: press.line.value, end: press.end})
  }
  /** @param {PointerEvent} event */
  const release = (event) => {
    if (press?.event.pointerId !== event.pointerId) return
    const {line, end} = press
    press = null
    if (event.type === "pointercancel" || end === undefined) settle()
    else {
      timer = setTimeout(settle, LINGER)
      onMove({handle: line.handle, start: line.value, end})
    }
    hold(null)
  }
  /** @param {PointerEvent} event */
  const hover = (event) => {
    // With a button down and no line in hand, Bokeh is drawing a zoom box.
    const line = press?.line ?? (event.buttons ? undefined : lineNear(event))
    body.dataset.drag = line && event.pointerType === "mouse" ? line.axis : ""
  }
  body.addEventListener("pointerdown", begin, {capture: true})
  body.addEventListener("pointermove", move, {capture: true})
  body.addEventListener("pointermove", hover, {capture: true})
  body.addEventListener("pointerup", release)
  body.addEventListener("pointercancel", release)
  /** @param {Event} event A finger scrolls the page and a mouse selects its text, unless they hold a line. */
  const keepStill = (event) => press && event.cancelable && event.preventDefault()
  for (const type of ["touchstart", "touchmove", "mousedown"]) body.addEventListener(type, keepStill, {passive: false})
  return {settle}
}
