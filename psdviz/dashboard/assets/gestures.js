// What the pointer does on a plot.

import {h} from "./dom.js"
import {Figure} from "./figure.js"

/** @import {BoxZoomTool, Plot, Scale} from "@bokehjs/models/index" */
/** @import {Chart, Theme, Zoom} from "./types/scene.ts" */
/** @typedef {(chart: Chart, numbers: ArrayBuffer, frame: number) => void} Show Shows a chart in a figure. */

export const REACH = {mouse: 10, finger: 24} // pixels from a point or a line within which a press takes it
export const STILL = 4 // pixels that a press may move and still be a click

/**
 * The value at a pixel, to as many digits as the axis can resolve.
 * @param {Pick<Scale, "invert">} scale
 * @param {number} pixel
 */
export function coordinateAt(scale, pixel) {
  const value = scale.invert(pixel)
  const step = Math.abs(scale.invert(pixel + 1) - value)
  if (Math.abs(value) < step / 2) return 0
  const digits = Math.min(Math.max(Math.ceil(Math.log10(Math.abs(value) / step)), 1), 15)
  return Number(value.toPrecision(digits))
}

/**
 * @param {Pick<Scale, "invert">} scale
 * @param {number} pixel
 */
export function coordinateText(scale, pixel) {
  const value = coordinateAt(scale, pixel)
  return (value && Math.abs(value) < 1e-3 ? value.toExponential() : String(value)).replaceAll("-", "−")
}

/**
 * A plot's frame, and the pointer's place in its pixels. There is none until the plot is in the page.
 * @param {Plot} plot
 * @param {PointerEvent} event
 */
export function frameAt(plot, {clientX, clientY}) {
  const view = Bokeh.index.find_one(plot)
  if (!view) return undefined
  const {left, top} = view.canvas_view.el.getBoundingClientRect()
  const {bbox, x_scale, y_scale} = view.frame
  const [x, y] = [clientX - left, clientY - top]
  return {bbox, x_scale, y_scale, x, y, inside: bbox.contains(x, y)}
}

/**
 * The name and value that a pixel stands for, on an axis that is cut into panels. Empty between them.
 * @param {Chart["x"]} axis
 * @param {Scale} scale
 * @param {number} pixel
 * @returns {[string, string] | []}
 */
function inPanel({panels}, scale, pixel) {
  const place = scale.invert(pixel)
  const panel = panels.find(([, start, end]) => start <= place && place <= end)
  if (!panel) return []
  const [name, start, end, low, high] = panel
  const invert = (/** @type {number} */ at) => low + ((scale.invert(at) - start) * (high - low)) / (end - start)
  return [name, coordinateText({invert}, pixel)]
}

/**
 * @param {Chart | undefined} chart
 * @param {NonNullable<ReturnType<typeof frameAt>>} at
 */
function reading(chart, {x_scale, y_scale, x, y}) {
  if (!chart?.x.panels.length) return `${coordinateText(x_scale, x)}, ${coordinateText(y_scale, y)}`
  const [across, up] = [inPanel(chart.x, x_scale, x), inPanel(chart.y, y_scale, y)]
  // The panels fill a triangle, and on its diagonal the height is a density.
  const depth = chart.x.panels.length - 1 - Math.floor(x_scale.invert(x)) - Math.floor(y_scale.invert(y))
  const shown = depth < 0 ? [] : depth ? [across, up] : [across]
  return shown.every(({length}) => length) ? shown.map((pair) => pair.join(" = ")).join(", ") : ""
}

/**
 * Shows the coordinates under the pointer, in the element that it returns.
 * @param {HTMLElement} body
 * @param {Figure} figure
 */
export function coordinateReadout(body, figure) {
  const label = h("output", {class: "readout", "aria-hidden": "true"})
  body.onpointerleave = ({pointerType}) => {
    if (pointerType === "mouse") label.textContent = "" // a finger hides the point until it lifts
  }
  body.onpointercancel = () => label.replaceChildren()
  body.onpointerdown = body.onpointermove = (event) => {
    const at = frameAt(figure.plot, event)
    label.textContent = at?.inside ? reading(figure.chart, at) : ""
  }
  body.append(label)
  return label
}

/**
 * A figure that fills `body`. Plots fill a small screen, so a vertical swipe on one scrolls the page.
 * @param {HTMLElement} body
 * @param {Chart} chart
 * @param {Theme} theme
 * @param {BoxZoomTool} tool
 */
function createFigure(body, chart, theme, tool) {
  const figure = new Figure(body, chart, theme, theme.screen, {
    toolbar: new Bokeh.Models.Toolbar({tools: [tool], active_drag: tool}),
    sizing_mode: "stretch_both",
    min_width: 0,
    min_height: 0,
  })
  figure.view.then((view) => {
    view.canvas_view.events_el.style.touchAction = "pan-y pinch-zoom"
  })
  return figure
}

/**
 * Or Bokeh would take the start of a scroll for a zoom.
 * @param {HTMLElement} body
 */
function hideVerticalSwipes(body) {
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
  body.addEventListener("pointerdown", begin, {capture: true})
  body.addEventListener("pointermove", hideIfVertical, {capture: true})
}

/**
 * Dragging zooms.
 * @param {HTMLElement} body
 * @param {Chart} first
 * @param {Theme} theme
 * @param {HTMLElement} resetButton Visible while the figure is zoomed.
 * @param {() => void} onZoom Called when the user zooms or resets.
 * @returns {{figure: Figure, show: Show, zoom: Zoom}}
 */
export function zoomableFigure(body, first, theme, resetButton, onZoom) {
  const figure = createFigure(body, first, theme, new Bokeh.Models.BoxZoomTool())
  const {plot} = figure
  let byUser = true
  /** @param {() => void} change */
  const quietly = (change) => {
    byUser = false
    change()
    byUser = true
  }
  /** @param {boolean} zoomed */
  const setZoomed = (zoomed) => {
    figure.zoomed = zoomed
    resetButton.hidden = !zoomed
    if (byUser) queueMicrotask(onZoom) // a reset announces new ranges first
  }
  plot.on_event("rangesupdate", () => setZoomed(true))
  plot.on_event("reset", () => setZoomed(false))
  body.ondblclick = resetButton.onclick = () => plot.reset.emit()
  hideVerticalSwipes(body)

  /** @param {number[]} [ends] */
  const setZoom = (ends) => {
    const view = Bokeh.index.find_one(plot)
    if (!view || !figure.chart) return
    const [x, y] = [0, 2].map((at) => ({start: ends?.[at] ?? 0, end: ends?.[at + 1] ?? 0}))
    if (figure.chart.y.flipped) [y.start, y.end] = [y.end, y.start]
    if (ends && figure.canShow("x", x) && figure.canShow("y", y)) {
      view.update_range({xrs: new Map([[plot.x_range, x]]), yrs: new Map([[plot.y_range, y]])})
      setZoomed(true)
    } else if (figure.zoomed) plot.reset.emit()
  }
  return {
    figure,
    show(chart, numbers, frame) {
      const shown = figure.chart
      if (shown && chart.arrival === shown.arrival && chart.title === shown.title) figure.showFrame(frame)
      else quietly(() => figure.show(chart, numbers, frame))
    },
    zoom: {
      get: () => (figure.zoomed ? [plot.x_range, plot.y_range].flatMap(({min, max}) => [min, max]) : undefined),
      set: (ends) => quietly(() => setZoom(ends)),
    },
  }
}
