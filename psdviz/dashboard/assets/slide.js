// Saves a chart that stands alone on a 16:9 slide, with its title, legend and large type. Bokeh draws it as
// SVG, out of sight.

import {h, saveFile} from "./dom.js"
import {colorMapperOf, Figure, plainText} from "./figure.js"

/** @import {SVGRenderingContext2D} from "@bokehjs/core/util/svg" */
/** @import {GlyphRenderer, Plot} from "@bokehjs/models/index" */
/** @import {Appearance, Axis, AxisName, Chart} from "./types/scene.ts" */
/** @typedef {[string, GlyphRenderer]} Entry Of a legend. */

const SLIDE = {width: 1280, height: 720}
const PNG_SCALE = 2
const [SWATCH, LEGEND_WIDTH] = [40, 1020] // pixels; the second leaves room for the axis and a colour bar

/**
 * @param {Entry[]} entries
 * @param {Appearance["Legend"]} style
 * @param {string} font
 */
function inLines(entries, {label_text_font_size, spacing = 0}, font) {
  const ruler = h("canvas").getContext("2d")
  if (ruler) ruler.font = `${label_text_font_size} ${font}`
  /** @type {Entry[][]} */
  const lines = []
  let room = 0
  for (const entry of entries) {
    const width = SWATCH + spacing + (ruler?.measureText(entry[0]).width ?? 0)
    if (width > room) {
      lines.push([])
      room = LEGEND_WIDTH
    }
    lines.at(-1)?.push(entry)
    room -= width
  }
  return lines
}

/**
 * The chart with the ranges that the plot shows now.
 * @param {Chart} chart
 * @param {Plot} plot
 * @returns {Chart}
 */
function asZoomed(chart, plot) {
  /** @type {(name: AxisName) => Axis} */
  const axis = (name) => {
    const {start, end} = plot[`${name}_range`]
    return {...chart[name], range: [start, end], tops: []}
  }
  return {...chart, x: axis("x"), y: axis("y"), equal: false}
}

/**
 * @param {HTMLElement} container
 * @param {Chart} chart
 * @param {Figure} onScreen
 * @param {string} heading
 */
function createSlide(container, chart, {numbers, frame, theme}, heading) {
  const {ColorBar, Legend, LegendItem, Title} = Bokeh.Models
  const appearance = theme.slide
  const title = new Title({...appearance.Title, text: plainText(heading)})
  const slide = new Figure(container, chart, theme, appearance, {
    ...SLIDE,
    title,
    output_backend: "svg",
    min_border: 30,
  })
  slide.show(chart, numbers, frame)
  /** @type {Entry[]} */
  const items = []
  for (const [label, renderer] of new Map(chart.layers.map((layer, index) => [layer.label, slide.renderers[index]]))) {
    const color_mapper = colorMapperOf(renderer)
    if (color_mapper) slide.plot.add_layout(new ColorBar({...appearance.ColorBar, color_mapper, title: label}), "right")
    else if (label) items.push([label, renderer])
  }
  // Bokeh does not wrap a legend, so each line is one of its own. They stack upwards.
  for (const line of inLines(items, appearance.Legend, theme.font).reverse()) {
    const entries = line.map(([value, renderer]) => new LegendItem({label: {value}, renderers: [renderer]}))
    const place = /** @type {const} */ ({orientation: "horizontal", location: "left", glyph_width: SWATCH})
    slide.plot.add_layout(new Legend({...appearance.Legend, ...place, items: entries}), "above")
  }
  return slide
}

/** @param {Figure} slide */
async function toSvg(slide) {
  const view = await slide.view
  await view.ready
  while (!view.is_idle) await new Promise(requestAnimationFrame)
  // The legend has its true size only once it has been painted.
  view.invalidate_layout()
  for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame)
  // Bokeh declares the context of every backend as a canvas's.
  const context = /** @type {SVGRenderingContext2D} */ (/** @type {unknown} */ (view.export("svg").ctx))
  return new Blob([context.get_serialized_svg(true)], {type: "image/svg+xml"})
}

/**
 * @param {Blob} svg
 * @returns {Promise<Blob | null>}
 */
async function toPng(svg) {
  const image = h("img", {src: URL.createObjectURL(svg)})
  await image.decode()
  const canvas = h("canvas", {width: PNG_SCALE * SLIDE.width, height: PNG_SCALE * SLIDE.height})
  const context = canvas.getContext("2d")
  if (!context) return null
  context.fillStyle = "white"
  context.fillRect(0, 0, canvas.width, canvas.height) // the SVG has a transparent border
  context.drawImage(image, 0, 0, canvas.width, canvas.height)
  URL.revokeObjectURL(image.src)
  return new Promise((resolve) => canvas.toBlob(resolve))
}

/**
 * @param {Figure} figure
 * @param {string} heading
 * @param {string} filename Ends in .svg or .png.
 */
export async function saveSlide(figure, heading, filename) {
  if (!figure.chart) return
  const chart = figure.zoomed ? asZoomed(figure.chart, figure.plot) : figure.chart
  const offScreen = h("div", {style: "position: fixed; top: 0; left: -5000px"})
  const slide = createSlide(offScreen, chart, figure, heading)
  document.body.append(offScreen)
  const svg = await toSvg(slide)
  await slide.remove()
  offScreen.remove()
  const file = filename.endsWith(".svg") ? svg : await toPng(svg)
  if (!file) throw new Error("The browser could not draw the slide as a PNG.")
  saveFile(filename, file)
}
