// A Bokeh plot that shows one chart after another by writing to its data sources (see packing.py).

import {reuseByKey} from "./reuse.js"

/** @import {GlyphRenderer, Plot} from "@bokehjs/models/index" */
/** @import {Appearance, Axis, AxisName, Chart, Column, Layer, Range, Style, Theme} from "./types/scene.ts" */

const GLYPHS = /** @type {const} */ ({
  line: "Line",
  patch: "Patch",
  scatter: "Scatter",
  quad: "Quad",
  segment: "Segment",
  vspan: "VSpan",
  hspan: "HSpan",
  text: "Text",
  image: "Image",
})
/** @type {AxisName[]} */
const AXES = ["x", "y"]
/** @type {Record<string, number[] | undefined>} */
const DASHES = {dashed: [6, 4], dotted: [2, 3], dashdot: [7, 3, 2, 3]}
const MIN_FILL = 0.7 // an axis stays put while the new range fits inside it and fills this much of it

/** @param {Style} style */
export const dashPattern = (style) => DASHES[style.line_dash ?? "solid"]

/**
 * Or Bokeh would read $$ in a column's name as TeX.
 * @param {string} text
 */
export const plainText = (text) => new Bokeh.Models.PlainText({text})

/** @param {GlyphRenderer} renderer */
export const colorMapperOf = ({glyph}) => (glyph instanceof Bokeh.Models.Image ? glyph.color_mapper : undefined)

/**
 * Charts with the same key can share a figure.
 * @param {Chart} chart
 */
export const figureKey = ({x, y, equal}) => [x.log, y.log, x.ticks.length > 0, y.ticks.length > 0, y.flipped, equal]

/**
 * Names what an axis measures. Its range and zoom are kept only while this is the same.
 * @param {Chart} chart
 * @param {AxisName} axis
 */
const quantityOn = (chart, axis) => chart.title + chart[axis].label

/** @param {Layer} layer */
const frameCount = (layer) =>
  Math.max(...Object.values(layer.columns).map((column) => ("words" in column ? column.words.length : column.shape[0])))

/** @param {Layer} layer */
const layerKey = ({glyph, style, scale}) => [glyph, style, scale?.name]

const nextPaint = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))

/**
 * @param {Column} column
 * @param {ArrayBuffer} numbers
 * @param {number} frame
 */
function columnAt(column, numbers, frame) {
  if ("words" in column) return column.words[frame]
  const {offset, shape, dtype} = column
  const Typed = dtype === "float32" ? Float32Array : Float64Array
  const size = shape.slice(1).reduce((product, length) => product * length)
  const values = new Typed(numbers, offset + frame * size * Typed.BYTES_PER_ELEMENT, size).slice()
  const isImage = shape.length > 2
  return isImage ? [Bokeh.require("core/util/ndarray").ndarray(values.buffer, {dtype, shape: shape.slice(2)})] : values
}

/**
 * @param {Range} shown
 * @param {Range} wanted
 * @param {boolean} log
 */
function nearlyFills(shown, wanted, log) {
  const [low, high, start, end] = [...shown, ...wanted].map(log ? Math.log : Number)
  return low <= start && end <= high && end - start >= MIN_FILL * (high - low)
}

/**
 * Bokeh never takes a plot's listener off the viewport, which would keep every plot ever shown in memory.
 * @template Result
 * @param {AbortSignal} signal Removes the listeners that `build` adds.
 * @param {() => Promise<Result>} build
 */
async function withViewportListenersUntil(signal, build) {
  if (!visualViewport) return build()
  const listen = EventTarget.prototype.addEventListener.bind(visualViewport)
  /** @type {typeof listen} */
  const listenUntilAborted = (type, listener) => listen(type, listener, {signal})
  visualViewport.addEventListener = listenUntilAborted
  try {
    return await build()
  } finally {
    Reflect.deleteProperty(visualViewport, "addEventListener")
  }
}

/**
 * @param {Axis} axis
 * @param {Theme} theme
 * @param {Appearance} appearance
 */
function createAxis({log, ticks}, theme, appearance) {
  const {CustomJSTicker, CustomJSTickFormatter, FixedTicker, LinearAxis, LogAxis, NoOverlap} = Bokeh.Models
  const formatter = new CustomJSTickFormatter({code: theme.tick_label, args: {log}})
  const ticker = ticks.length ? new FixedTicker() : log && new CustomJSTicker({major_code: theme.log_ticks})
  const axis = log ? new LogAxis() : new LinearAxis()
  axis.setv({...appearance.Axis, formatter, ...(ticker && {ticker})})
  if (!ticks.length) axis.setv({major_label_policy: new NoOverlap({min_distance: 4})})
  return axis
}

export class Figure {
  /** @type {Promise<unknown>} */
  static #queue = Promise.resolve()

  /** @type {Chart | undefined} The chart on show. */
  chart
  numbers = new ArrayBuffer(0)
  frame = 0
  /** @type {GlyphRenderer[]} One for each of the chart's layers. */
  renderers = []
  zoomed = false
  /** @type {GlyphRenderer | undefined} Its points are in the user's hand, so a preview leaves them alone. */
  inHand

  #appearance
  #axes
  #corners
  #document = new (Bokeh.require("document").Document)()
  #removal = new AbortController()
  #views
  /** @type {Map<string, GlyphRenderer>} */
  #renderersByKey = new Map()
  /** @type {Map<string, GlyphRenderer> | undefined} While a preview is on show: the chart's own, and any more. */
  #borrowed
  /** @type {{[name in AxisName]?: {quantity: string, range: Range}}} The ranges without any zoom. */
  #ranges = {}

  /**
   * @param {HTMLElement} element The plot goes into it once the caller has returned.
   * @param {Chart} chart Sets the kinds of axis. Its data are not shown until `show`.
   * @param {Theme} theme
   * @param {Appearance} appearance The theme's own for the screen, or for a slide.
   * @param {Partial<Plot.Attrs>} options
   */
  constructor(element, chart, theme, appearance, options) {
    const {ColumnDataSource, DataRange1d, GlyphRenderer, Grid, LinearScale, LogScale, Plot, Range1d, Scatter} =
      Bokeh.Models
    // Bokeh matches aspects only on ranges that follow some data: here, two unseen corners of the chart.
    const glyph = new Scatter({x: {field: "x"}, y: {field: "y"}, size: 0, line_color: null})
    const data_source = new ColumnDataSource({data: {x: [], y: []}})
    this.#corners = chart.equal ? [new GlyphRenderer({glyph, data_source, name: ""})] : []
    /** @param {Axis} axis */
    const range = ({flipped}) =>
      chart.equal ? new DataRange1d({range_padding: 0, flipped, renderers: this.#corners}) : new Range1d()
    /** @param {Axis} axis */
    const scale = ({log}) => (log ? new LogScale() : new LinearScale())
    const [x, y] = AXES.map((name) => createAxis(chart[name], theme, appearance))
    this.theme = theme
    this.#appearance = appearance
    this.#axes = {x, y}
    this.plot = new Plot({
      ...appearance.Plot,
      x_range: range(chart.x),
      y_range: range(chart.y),
      x_scale: scale(chart.x),
      y_scale: scale(chart.y),
      below: [x],
      left: [y],
      match_aspect: chart.equal,
      toolbar_location: null,
      title: null,
      center: [
        new Grid({...appearance.Grid, axis: x, dimension: 0}),
        new Grid({...appearance.Grid, axis: y, dimension: 1}),
      ],
      ...options,
    })
    this.#views = this.#attach(element)
    /** The plot's view, once it is in the page. */
    this.view = this.#views.then((views) => views.get_one(this.plot))
  }

  /**
   * Plots go into the page one at a time, so that the first is seen while the others are being built.
   * @param {HTMLElement} element
   */
  #attach(element) {
    this.#document.config.notifications = null // their panel would cover the plot
    const embed = () => Bokeh.embed.add_document_standalone(this.#document, element)
    const views = Figure.#queue.then(() => {
      this.#document.add_root(this.plot)
      return withViewportListenersUntil(this.#removal.signal, embed)
    })
    Figure.#queue = views.then(nextPaint, nextPaint)
    return views
  }

  async remove() {
    for (const view of (await this.#views).roots) view.remove()
    this.#removal.abort()
    Bokeh.documents.splice(Bokeh.documents.indexOf(this.#document), 1)
  }

  /**
   * @param {Chart} chart
   * @param {ArrayBuffer} numbers
   * @param {number} frame
   */
  show(chart, numbers, frame) {
    this.chart = chart
    const keepsZoom = AXES.every(
      (name) =>
        this.#ranges[name]?.quantity === quantityOn(chart, name) && this.canShow(name, this.plot[`${name}_range`]),
    )
    this.#renderersByKey = this.#renderersFor(chart.layers, this.#renderersByKey)
    const renderers = [...this.#renderersByKey.values()]
    this.renderers = renderers
    this.numbers = numbers
    this.frame = frame
    for (const [index, layer] of chart.layers.entries()) {
      renderers[index].name = layer.name
      if (layer.scale) colorMapperOf(renderers[index])?.setv({low: layer.scale.limits[0], high: layer.scale.limits[1]})
      this.#writeData(layer, renderers[index])
    }
    this.#setRenderers(renderers)
    for (const {data_source} of this.#corners) data_source.setv({data: {x: chart.x.range, y: chart.y.range}})
    this.plot.name = chart.title
    const hasImage = chart.layers.some((layer) => layer.scale)
    for (const grid of this.plot.center) grid.setv({visible: !hasImage})
    for (const name of AXES) this.#setAxis(chart, name, hasImage)
    if (this.zoomed && !keepsZoom) this.plot.reset.emit()
  }

  /**
   * Whether this chart shows what the one on show does.
   * @param {Chart} chart
   */
  suits(chart) {
    const shown = this.chart
    return shown !== undefined && AXES.every((name) => quantityOn(chart, name) === quantityOn(shown, name))
  }

  /**
   * Draws these layers in place of the chart's, but for those of kept results. The axes hold still.
   * @param {Chart} chart
   * @param {ArrayBuffer} numbers
   */
  preview({layers}, numbers) {
    const before = this.#borrowed ?? this.#renderersByKey
    const byKey = this.#renderersFor(layers, before)
    const used = [...byKey.values()]
    this.#borrowed = new Map([...before, ...byKey])
    for (const [index, layer] of layers.entries()) {
      used[index].name ||= layer.name
      if (used[index] !== this.inHand) this.#writeData(layer, used[index], numbers)
    }
    const all = [...this.#borrowed.values()]
    for (const [index, renderer] of all.entries()) {
      renderer.visible = used.includes(renderer) || Boolean(this.chart?.layers[index]?.kept)
    }
    this.#setRenderers(all)
  }

  endPreview() {
    if (this.#borrowed) this.restore()
  }

  /** Draws the chart on show again, over whatever has been written to its renderers. */
  restore() {
    if (!this.chart) return
    this.#borrowed = undefined
    for (const [index, layer] of this.chart.layers.entries()) {
      this.renderers[index].visible = true
      this.#writeData(layer, this.renderers[index])
    }
    this.#setRenderers(this.renderers)
  }

  /**
   * @param {Layer[]} layers
   * @param {Map<string, GlyphRenderer>} before
   */
  #renderersFor(layers, before) {
    return reuseByKey(before, layers, layerKey, (layer) => this.#createRenderer(layer))
  }

  /** @param {GlyphRenderer[]} drawn */
  #setRenderers(drawn) {
    const renderers = [...drawn, ...this.#corners]
    const old = this.plot.renderers
    if (old.length !== renderers.length || old.some((renderer, index) => renderer !== renderers[index])) {
      this.plot.renderers = renderers
    }
  }

  /**
   * Whether a zoom of this axis would show any of the chart.
   * @param {AxisName} name
   * @param {{start: number, end: number}} zoom
   */
  canShow(name, {start, end}) {
    if (!this.chart) return false
    const {range, log} = this.chart[name]
    return Math.min(start, end) < range[1] && range[0] < Math.max(start, end) && (start > 0 || !log)
  }

  get animated() {
    return this.chart?.layers.some((layer) => frameCount(layer) > 1)
  }

  /** @param {number} frame */
  showFrame(frame) {
    if (!this.chart || frame === this.frame || this.#borrowed) return
    this.frame = frame
    for (const [index, layer] of this.chart.layers.entries()) {
      if (frameCount(layer) > 1) this.#writeData(layer, this.renderers[index])
    }
    if (this.chart.y.tops.length) this.#setAxis(this.chart, "y", false)
  }

  /**
   * @param {Layer} layer
   * @returns {GlyphRenderer}
   */
  #createRenderer({glyph, columns, style, scale}) {
    const {ColumnDataSource, GlyphRenderer, LinearColorMapper} = Bokeh.Models
    /** @type {Record<string, unknown>} */
    const properties = {...Object.fromEntries(Object.keys(columns).map((field) => [field, {field}])), ...style}
    const dashes = dashPattern(style)
    if (dashes) properties.line_dash = {value: dashes}
    if (glyph === "text") {
      properties.text_font = {value: this.theme.font}
      properties.text_font_size = {value: `${parseFloat(style.text_font_size ?? "") * this.#appearance.magnified}px`}
    }
    if (scale) {
      const palette = this.theme.scales[scale.name]
      properties.color_mapper = new LinearColorMapper({palette, nan_color: this.theme.missing})
    }
    return new GlyphRenderer({
      glyph: new Bokeh.Models[GLYPHS[glyph]](properties),
      data_source: new ColumnDataSource(),
      level: scale ? "image" : "glyph",
    })
  }

  /**
   * @param {Layer} layer
   * @param {GlyphRenderer} renderer
   */
  #writeData(layer, renderer, numbers = this.numbers) {
    const frame = Math.min(this.frame, frameCount(layer) - 1)
    const columns = Object.entries(layer.columns).map(([name, column]) => [name, columnAt(column, numbers, frame)])
    renderer.data_source.setv({data: Object.fromEntries(columns)}, {check_eq: false})
  }

  /**
   * @param {Chart} chart
   * @param {AxisName} name
   * @param {boolean} exact Whether to follow even a small change of range, as an image must fill the plot.
   */
  #setAxis(chart, name, exact) {
    const {label, log, tops, ticks} = chart[name]
    const axis = this.#axes[name]
    const labelled = axis.axis_label instanceof Bokeh.Models.PlainText && axis.axis_label.text === label
    if (!labelled) axis.axis_label = plainText(label)
    if (ticks.length) {
      axis.ticker.setv({ticks: ticks.map(([position]) => position)})
      axis.major_label_overrides = new Map(ticks)
    }
    /** @type {Range} */
    const range = [chart[name].range[0], tops[this.frame] ?? chart[name].range[1]]
    const quantity = quantityOn(chart, name)
    const shown = this.#ranges[name]
    if (shown?.quantity === quantity) {
      if (`${shown.range}` === `${range}` || (!exact && nearlyFills(shown.range, range, log))) return
    }
    this.#ranges[name] = {quantity, range}
    const [start, end] = range
    const properties = {reset_start: start, reset_end: end, ...(!this.zoomed && {start, end})}
    if (!chart.equal) this.plot[`${name}_range`].setv(properties)
  }
}
