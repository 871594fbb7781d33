// A chart's legend, as HTML, so that it wraps and never covers the data.

const MARKERS = {
  circle: "M6 6a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  square: "M6.5 2.5h7v7h-7z",
  diamond: "M10 1l4 5-4 5-4-5z",
  triangle: "M10 2l4.5 8h-9z",
  inverted_triangle: "M10 10l4.5-8h-9z",
  hex: "M8 2.5h4l2 3.5-2 3.5H8L6 6z",
  circle_x: "M6 6a4 4 0 1 0 8 0a4 4 0 1 0-8 0M7 3l6 6M13 3l-6 6",
}
const SHAPES = {patch: "M3 1h14v10H3z", quad: "M3 1h14v10H3z", vspan: "M10 0v12"}

const RAMP_STOPS = 16 // every so many colours of a scale

function swatch({glyph, label, style, scale}, scales) {
  if (scale) {
    const stops = scales[scale.name].filter((_, index) => index % RAMP_STOPS === 0)
    const ramp = h("i", {style: `background: linear-gradient(to right, ${stops})`})
    return h("span", {}, `${label} ${scale.ends[0]}`, ramp, scale.ends[1])
  }
  const d = glyph === "scatter" ? (MARKERS[style.marker] ?? MARKERS.circle) : (SHAPES[glyph] ?? "M1 6h18")
  const path = h("path", {
    d, fill: style.fill_color ?? "none", "fill-opacity": style.fill_alpha, stroke: style.line_color,
    "stroke-width": style.line_width, "stroke-dasharray": DASHES[style.line_dash]?.join(" "),
  })
  return h("span", {}, h("svg", {viewBox: "0 0 20 12", width: 20, height: 12}, path), label)
}

function swatches(layers, scales) {
  const labelled = new Map(layers.filter((layer) => layer.label).map((layer) => [layer.label, layer]))
  return [...labelled.values()].map((layer) => swatch(layer, scales))
}
