// A chart's legend, as HTML, so that it wraps and never covers the data.

import {h, svg} from "./dom.js"
import {dashPattern} from "./figure.js"

/** @import {Layer, Theme} from "./types/scene.ts" */

/** @type {Record<string, string>} */
const MARKERS = {
  circle: "M6 6a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  square: "M6.5 2.5h7v7h-7z",
  diamond: "M10 1l4 5-4 5-4-5z",
  triangle: "M10 2l4.5 8h-9z",
  inverted_triangle: "M10 10l4.5-8h-9z",
  hex: "M8 2.5h4l2 3.5-2 3.5H8L6 6z",
  circle_x: "M6 6a4 4 0 1 0 8 0a4 4 0 1 0-8 0M7 3l6 6M13 3l-6 6",
}
/** @type {Record<string, string>} */
const SHAPES = {patch: "M3 1h14v10H3z", quad: "M3 1h14v10H3z", vspan: "M10 0v12"}

const GRADIENT_STRIDE = 16 // a gradient needs only every so many colours of its scale

/**
 * @param {Layer} layer
 * @param {Theme["scales"]} scales
 */
function entry({glyph, label, style, scale}, scales) {
  if (scale) {
    const stops = scales[scale.name].filter((_, index) => index % GRADIENT_STRIDE === 0)
    const gradient = h("i", {style: `background: linear-gradient(to right, ${stops})`})
    return h("span", {}, `${label} ${scale.ends[0]}`, gradient, scale.ends[1])
  }
  const d = glyph === "scatter" ? (MARKERS[style.marker ?? ""] ?? MARKERS.circle) : (SHAPES[glyph] ?? "M1 6h18")
  const path = svg("path", {
    d,
    fill: style.fill_color ?? "none",
    "fill-opacity": style.fill_alpha,
    stroke: style.line_color,
    "stroke-width": style.line_width,
    "stroke-dasharray": dashPattern(style)?.join(" "),
  })
  return h("span", {}, svg("svg", {viewBox: "0 0 20 12", width: 20, height: 12}, path), label)
}

/**
 * One entry for each label.
 * @param {Layer[]} layers
 * @param {Theme["scales"]} scales
 */
export function legendEntries(layers, scales) {
  const labelled = new Map(layers.filter((layer) => layer.label).map((layer) => [layer.label, layer]))
  return [...labelled.values()].map((layer) => entry(layer, scales))
}
