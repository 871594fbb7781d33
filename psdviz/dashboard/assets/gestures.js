// What the pointer does on a plot.

import {h} from "./dom.js"
import {Figure} from "./figure.js"

/** @import {BoxZoomTool, Plot, PointDrawTool, Scale} from "@bokehjs/models/index" */
/** @import {Chart, Theme} from "./types/scene.ts" */
/** @typedef {(chart: Chart, numbers: ArrayBuffer, frame: number) => void} Show Shows a chart in a figure. */

/**
 * The value at a pixel, to as many digits as the axis can resolve.
 * @param {Scale} scale
 * @param {number} pixel
 */
function coordinateText(scale, pixel) {
  const value = scale.invert(pixel)
  const step = Math.abs(scale.invert(pixel + 1) - value)
  if (Math.abs(value) < step / 2) return "0"
  const digits = Math.min(Math.max(Math.ceil(Math.log10(Math.abs(value) / step)), 1), 15)
  const rounded = Number(value.toPrecision(digits))
  return (Math.abs(rounded) < 1e-3 ? rounded.toExponential() : String(rounded)).replaceAll("-", "−")
}

/**
 * Shows the coordinates under the pointer, in the element that it returns.
 * @param {HTMLElement} body
 * @param {Plot} plot
 */
export function coordinateReadout(body, plot) {
  const label = h("output", {class: "readout", "aria-hidden": "true"})
  body.onpointerleave = () => {
    label.textContent = ""
  }
  body.onpointermove = ({clientX, clientY}) => {
    const view = Bokeh.index.find_one(plot)
    if (!view) return
    const {left, top} = view.canvas_view.el.getBoundingClientRect()
    const {bbox, x_scale, y_scale} = view.frame
    const [x, y] = [clientX - left, clientY - top]
    label.textContent = bbox.contains(x, y) ? `${coordinateText(x_scale, x)}, ${coordinateText(y_scale, y)}` : ""
  }
  body.append(label)
  return label
}

/**
 * @param {HTMLElement} body
 * @param {BoxZoomTool | PointDrawTool} tool
 * @param {Chart} chart
 * @param {Theme} theme
 */
function figureWithTool(body, tool, chart, theme) {
  const toolbar = new Bokeh.Models.Toolbar({tools: [tool], active_drag: tool})
  return new Figure(body, chart, theme, theme.screen, {
    toolbar,
    sizing_mode: "stretch_both",
    min_width: 0,
    min_height: 0,
  })
}

/**
 * Plots fill a tablet's screen, so a vertical swipe scrolls the page, and Bokeh sees only sideways ones.
 * @param {HTMLElement} body
 * @param {Figure} figure
 */
function scrollOnVerticalSwipes(body, figure) {
  /** @type {PointerEvent | null} */
  let start = null
  /** @param {PointerEvent} event */
  const begin = (event) => {
    start = event.pointerType === "touch" ? event : null
  }
  /** @param {PointerEvent} event */
  const hideIfVertical = (event) => {
    if (start?.pointerId !== event.pointerId) return
    if (Math.abs(event.y - start.y) > Math.abs(event.x - start.x)) event.stopPropagation()
  }
  figure.view.then((view) => {
    view.canvas_view.events_el.style.touchAction = "pan-y pinch-zoom"
  })
  body.addEventListener("pointerdown", begin, {capture: true})
  body.addEventListener("pointermove", hideIfVertical, {capture: true})
}

/**
 * Dragging zooms.
 * @param {HTMLElement} body
 * @param {Chart} first
 * @param {Theme} theme
 * @param {HTMLElement} resetButton Visible while the figure is zoomed.
 * @returns {{figure: Figure, show: Show}}
 */
export function zoomableFigure(body, first, theme, resetButton) {
  const figure = figureWithTool(body, new Bokeh.Models.BoxZoomTool(), first, theme)
  /** @param {boolean} zoomed */
  const setZoomed = (zoomed) => {
    figure.zoomed = zoomed
    resetButton.hidden = !zoomed
  }
  figure.plot.on_event("rangesupdate", () => setZoomed(true))
  figure.plot.on_event("reset", () => setZoomed(false))
  body.ondblclick = resetButton.onclick = () => figure.plot.reset.emit()
  scrollOnVerticalSwipes(body, figure)
  return {
    figure,
    show(chart, numbers, frame) {
      const shown = figure.chart
      if (shown && chart.arrival === shown.arrival && chart.title === shown.title) figure.showFrame(frame)
      else figure.show(chart, numbers, frame)
    },
  }
}

/**
 * Dragging moves points.
 * @param {HTMLElement} body
 * @param {Chart} first
 * @param {Theme} theme
 * @param {string} editable The name of the points' layer.
 * @param {(points: number[][]) => void} onEdit Gets their x and their y after each edit.
 * @returns {{figure: Figure, show: Show}}
 */
export function editableFigure(body, first, theme, editable, onEdit) {
  const tool = new Bokeh.Models.PointDrawTool()
  const figure = figureWithTool(body, tool, first, theme)
  const source = () => tool.renderers[0].data_source
  const points = () => ["x", "y"].map((name) => Array.from(source().get_column(name) ?? [], Number))
  let knownPoints = ""
  let pressed = false
  /** @type {Parameters<Show> | null} A chart that came during a press, and waits for its end. */
  let deferred = null

  const reportEdit = () => {
    if (figure.writing || `${points()}` === knownPoints) return
    knownPoints = `${points()}`
    deferred = null // it would put the points back, and the edit brings a scene of its own
    onEdit(points())
  }
  /** @type {Show} */
  const show = (chart, numbers, frame) => {
    // New points or axes would move the one in the user's hand.
    deferred = pressed ? [chart, numbers, frame] : null
    if (pressed) return
    figure.show(chart, numbers, frame)
    const renderer = figure.renderers.find(({name}) => name === editable)
    if (renderer && renderer !== tool.renderers[0]) {
      const selection_glyph = renderer.glyph.clone()
      selection_glyph.setv(theme.selected)
      renderer.setv({selection_glyph, nonselection_glyph: null})
      renderer.data_source.properties.data.change.connect(reportEdit)
      tool.setv({renderers: [renderer]})
    }
    source().selected.clear()
    knownPoints = `${points()}`
  }
  const release = () => {
    pressed = false
    setTimeout(() => deferred && show(...deferred)) // once Bokeh has ended the drag
  }
  /** @param {PointerEvent} event */
  const press = ({shiftKey}) => {
    pressed = true
    window.addEventListener("pointerup", release, {capture: true, once: true}) // a press can end anywhere
    if (!shiftKey) source().selected.clear() // or a drag would take the last point that was clicked along
  }
  body.addEventListener("pointerdown", press, {capture: true})
  for (const type of ["pointercancel", "contextmenu"]) body.addEventListener(type, release, {capture: true})
  return {figure, show}
}
