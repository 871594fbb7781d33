// A plot whose points can be dragged, added and deleted. Bokeh's own tool needs an exact hit, drops a drag
// that starts slowly, and keeps a finger from scrolling the page.

import {createFigure, frameAt, REACH, STILL} from "./gestures.js"

/** @import {GlyphRenderer} from "@bokehjs/models/index" */
/** @import {Figure} from "./figure.js" */
/** @import {Show} from "./gestures.js" */
/** @import {Chart, Theme} from "./types/scene.ts" */

/**
 * @param {HTMLElement} body
 * @param {Chart} first
 * @param {Theme} theme
 * @param {string} editable The name of the points' layer.
 * @param {HTMLElement} deleteButton Visible while a point is selected.
 * @param {(points: number[][]) => void} onEdit Gets their x and their y after each edit. A new point comes last.
 * @returns {{figure: Figure, show: Show}}
 */
export function editableFigure(body, first, theme, editable, deleteButton, onEdit) {
  const figure = createFigure(body, first, theme)
  /** @type {GlyphRenderer | undefined} */
  let renderer
  /** @type {{event: PointerEvent, hit: number, from: number[][], moved: boolean} | null} */
  let press = null
  /** @type {Parameters<Show> | null} A chart that came during a press, and waits for its end. */
  let deferred = null

  /** @returns {number[][]} An [x, y] for each. */
  const points = () => {
    const [x, y] = ["x", "y"].map((name) => Array.from(renderer?.data_source.get_column(name) ?? [], Number))
    return x.map((_, index) => [x[index], y[index]])
  }
  /** @param {number[][]} places */
  const columns = (places) => [0, 1].map((axis) => places.map((place) => place[axis]))
  /** @param {number[][]} places */
  const draw = (places) => {
    const [x, y] = columns(places)
    renderer?.data_source.setv({data: {x, y}})
  }
  const selected = () => [...(renderer?.data_source.selected.indices ?? [])]
  /** @param {number[]} indices */
  const select = (indices) => {
    renderer?.data_source.selected.setv({indices})
    deleteButton.hidden = !indices.length
  }
  /** @param {number[][]} places */
  const commit = (places) => {
    deferred = null // it would put the points back, and the edit brings a scene of its own
    select([])
    draw(places)
    onEdit(columns(places))
  }
  const deleteSelected = () => {
    const doomed = selected()
    if (doomed.length && !press) commit(points().filter((_, index) => !doomed.includes(index)))
  }

  /** @type {Show} */
  const show = (chart, numbers, frame) => {
    // New points or axes would move the one in the user's hand.
    deferred = press ? [chart, numbers, frame] : null
    if (press) return
    const before = `${points()}`
    figure.show(chart, numbers, frame)
    const next = figure.renderers.find(({name}) => name === editable)
    if (next && next !== renderer) {
      const selection_glyph = next.glyph.clone()
      selection_glyph.setv(theme.selected)
      next.setv({selection_glyph, nonselection_glyph: null})
    }
    renderer = next
    select(`${points()}` === before ? selected() : [])
  }

  /** @param {PointerEvent} event */
  const begin = (event) => {
    const frame = frameAt(figure.plot, event)
    if (!event.isPrimary || event.button || !frame?.inside) return
    const from = points()
    const distances = from.map(([x, y]) =>
      Math.hypot(frame.x_scale.compute(x) - frame.x, frame.y_scale.compute(y) - frame.y),
    )
    const reach = event.pointerType === "mouse" ? REACH.mouse : REACH.finger
    const hit = distances.indexOf(Math.min(...distances.filter((distance) => distance <= reach)))
    press = {event, hit, from, moved: false}
    if (hit >= 0) select(event.shiftKey ? [...new Set([...selected(), hit])] : [hit])
  }
  /** @param {PointerEvent} event */
  const move = (event) => {
    const frame = frameAt(figure.plot, event)
    if (press?.event.pointerId !== event.pointerId || !frame) return
    const [dx, dy] = [event.pageX - press.event.pageX, event.pageY - press.event.pageY]
    press.moved ||= Math.hypot(dx, dy) > STILL
    if (!press.moved || press.hit < 0) return
    const {bbox, x_scale, y_scale} = frame
    /** @param {number[]} place */
    const shifted = ([x, y]) => [
      x_scale.invert(Math.min(Math.max(x_scale.compute(x) + dx, bbox.left), bbox.right)),
      y_scale.invert(Math.min(Math.max(y_scale.compute(y) + dy, bbox.top), bbox.bottom)),
    ]
    const held = selected()
    draw(press.from.map((place, index) => (held.includes(index) ? shifted(place) : place)))
  }
  /** @param {PointerEvent} event */
  const end = (event) => {
    if (press?.event.pointerId !== event.pointerId) return
    const {hit, moved, from} = press
    const frame = frameAt(figure.plot, event)
    press = null
    if (event.type === "pointercancel") draw(from)
    else if (hit >= 0 && moved) commit(points())
    else if (hit < 0 && !moved && frame) {
      commit([...from, [frame.x_scale.invert(frame.x), frame.y_scale.invert(frame.y)]])
    }
    if (deferred) show(...deferred)
  }
  // Bokeh captures the pointer, so these come wherever the press ends.
  body.addEventListener("pointerdown", begin)
  body.addEventListener("pointermove", move)
  body.addEventListener("pointerup", end)
  body.addEventListener("pointercancel", end)
  /** @param {Event} event A finger scrolls the page, unless it holds a point. */
  const hold = (event) => press && press.hit >= 0 && event.cancelable && event.preventDefault()
  for (const type of ["touchstart", "touchmove"]) body.addEventListener(type, hold, {passive: false})
  body.onkeydown = ({key}) => {
    if (key === "Backspace" || key === "Delete") deleteSelected()
    else if (key === "Escape") select([])
  }
  deleteButton.onclick = deleteSelected
  return {figure, show}
}
