// A plot whose points can be dragged, added and deleted. Bokeh's own tool needs an exact hit, drops a drag
// that starts slowly, and keeps a finger from scrolling the page.

import {frameAt, REACH, STILL} from "./gestures.js"

/** @import {GlyphRenderer} from "@bokehjs/models/index" */
/** @import {Figure} from "./figure.js" */
/** @import {Show} from "./gestures.js" */

/**
 * @param {HTMLElement} body
 * @param {Figure} figure
 * @param {Show} showChart
 * @param {string} editable The name of the points' layer.
 * @param {HTMLElement} deleteButton Visible while a point is selected.
 * @param {(points: {edited: number[][]}) => void} onEdit Gets their x and their y. A new point comes last.
 * @param {(points: {edited: number[][]} | null) => void} hold Gets them during a drag.
 * @returns {Show}
 */
export function editablePoints(body, figure, showChart, editable, deleteButton, onEdit, hold) {
  body.ondblclick = null // a click adds a point here, so only the button resets the zoom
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
  /** Points with a handle are a fixed set, and move only along the axes that it names. */
  const rails = () => figure.chart?.layers.find(({name}) => name === editable)?.handle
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
    deleteButton.hidden = !indices.length || Boolean(rails())
  }
  /** @param {number[][]} places */
  const commit = (places) => {
    deferred = null // it would put the points back, and the edit brings a scene of its own
    select([])
    draw(places)
    onEdit({edited: columns(places)})
  }
  const deleteSelected = () => {
    const doomed = selected()
    if (doomed.length && !press && !rails()) commit(points().filter((_, index) => !doomed.includes(index)))
  }

  /** @type {Show} */
  const show = (chart, numbers, frame) => {
    // New points or axes would move the one in the user's hand.
    deferred = press ? [chart, numbers, frame] : null
    if (press) return
    const before = `${points()}`
    figure.restore() // even the same chart must put back the points of an edit that was refused
    showChart(chart, numbers, frame)
    const next = figure.renderers.find(({name}) => name === editable)
    if (next && next !== renderer) {
      const selection_glyph = next.glyph.clone()
      selection_glyph.setv(figure.theme.selected)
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
    if (hit < 0) return
    select(event.shiftKey ? [...new Set([...selected(), hit])] : [hit])
    event.stopPropagation() // or Bokeh would start a zoom
    body.setPointerCapture(event.pointerId)
    figure.view.then((view) => view.canvas_view.events_el.focus({preventScroll: true}))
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
      rails() === "y" ? x : x_scale.invert(Math.min(Math.max(x_scale.compute(x) + dx, bbox.left), bbox.right)),
      y_scale.invert(Math.min(Math.max(y_scale.compute(y) + dy, bbox.top), bbox.bottom)),
    ]
    const held = selected()
    draw(press.from.map((place, index) => (held.includes(index) ? shifted(place) : place)))
    figure.inHand = renderer
    hold({edited: columns(points())})
  }
  /** @param {PointerEvent} event */
  const end = (event) => {
    if (press?.event.pointerId !== event.pointerId) return
    const {hit, moved, from} = press
    const frame = frameAt(figure.plot, event)
    press = null
    if (event.type === "pointercancel") draw(from)
    else if (hit >= 0 && moved) commit(points())
    else if (hit < 0 && !moved && frame && !rails()) {
      commit([...from, [frame.x_scale.invert(frame.x), frame.y_scale.invert(frame.y)]])
    }
    figure.inHand = undefined
    hold(null)
    if (deferred) show(...deferred)
  }
  // The pointer is captured, here or by Bokeh, so these come wherever the press ends.
  body.addEventListener("pointerdown", begin, {capture: true})
  body.addEventListener("pointermove", move, {capture: true})
  body.addEventListener("pointerup", end)
  body.addEventListener("pointercancel", end)
  /** @param {Event} event A finger scrolls the page, unless it holds a point. */
  const keepStill = (event) => press && press.hit >= 0 && event.cancelable && event.preventDefault()
  for (const type of ["touchstart", "touchmove", "mousedown"]) body.addEventListener(type, keepStill, {passive: false})
  body.onkeydown = ({key}) => {
    if (key === "Backspace" || key === "Delete") deleteSelected()
    else if (key === "Escape") select([])
  }
  deleteButton.onclick = deleteSelected
  return show
}
