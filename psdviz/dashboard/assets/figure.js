// A Bokeh plot that shows one chart after another by writing to its data sources (see packing.py).

const GLYPHS = {
  line: "Line", patch: "Patch", scatter: "Scatter", quad: "Quad", segment: "Segment",
  vspan: "VSpan", hspan: "HSpan", text: "Text", image: "Image",
}
const DASHES = {dashed: [6, 4], dotted: [2, 3]}
const STEADY = 0.7 // an axis stays put while the new range fits inside it and fills this much of it

const make = (type, properties) => new Bokeh.Models[type](properties)
const plain = (text) => make("PlainText", {text}) // or Bokeh would read $$ in a column's name as TeX
const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))

// Gives each item the key `look(item)`, numbered so that equal looks differ, and the value that it had `before`.
function carriedOver(before, items, look, create) {
  const after = new Map()
  for (const item of items) {
    let key = JSON.stringify(look(item))
    while (after.has(key)) key += "+"
    after.set(key, before.get(key) ?? create(item))
  }
  return after
}

// Charts with the same outline can share a figure.
const outline = ({x, y, equal}) => [x.log, y.log, x.ticks.length > 0, y.ticks.length > 0, equal]

const subject = (chart, axis) => chart.title + chart[axis].label

const frameCount = (layer) => Math.max(...Object.values(layer.columns).map(({words, shape}) => words?.length ?? shape[0]))

function columnAt({words, offset, shape, dtype}, numbers, frame) {
  if (words) return words[frame]
  const Typed = dtype === "float32" ? Float32Array : Float64Array
  const size = shape.slice(1).reduce((product, length) => product * length)
  const values = new Typed(numbers, offset + frame * size * Typed.BYTES_PER_ELEMENT, size).slice()
  const isImage = shape.length > 2
  return isImage ? [Bokeh.require("core/util/ndarray").ndarray(values.buffer, {dtype, shape: shape.slice(2)})] : values
}

function holds(shown, wanted, log) {
  const [low, high, start, end] = [...shown, ...wanted].map(log ? Math.log : Number)
  return low <= start && end <= high && end - start >= STEADY * (high - low)
}

const overlaps = ({start, end}, [low, high]) => start < high && low < end

// Bokeh never takes a plot's listener off the viewport, which would keep every plot ever shown in memory.
async function listeningUntil(signal, build) {
  const listen = EventTarget.prototype.addEventListener.bind(visualViewport)
  visualViewport.addEventListener = (type, listener) => listen(type, listener, {signal})
  try {
    return await build()
  } finally {
    delete visualViewport.addEventListener
  }
}

class Figure {
  static queue = Promise.resolve()

  // `dress` is the theme's properties for the screen or for a slide, and `options` go to the plot. It goes into
  // `element` once the caller has returned, and `attached` is then its view.
  constructor(element, chart, theme, dress, options) {
    const axis = ({log, ticks}) => {
      const formatter = make("CustomJSTickFormatter", {code: theme.tick_label, args: {log}})
      const ticker = ticks.length ? make("FixedTicker") : log && make("CustomJSTicker", {major_code: theme.log_ticks})
      return make(log ? "LogAxis" : "LinearAxis", {...dress.Axis, formatter, ...(ticker && {ticker})})
    }
    // Bokeh matches aspects only on ranges that follow the data.
    const range = () => (chart.equal ? make("DataRange1d", {range_padding: 0}) : make("Range1d"))
    const scale = ({log}) => make(log ? "LogScale" : "LinearScale")
    Object.assign(this, {theme, dress, zoomed: false})
    this.axes = {x: axis(chart.x), y: axis(chart.y)}
    this.plot = make("Plot", {
      ...dress.Plot, x_range: range(), y_range: range(), x_scale: scale(chart.x), y_scale: scale(chart.y),
      below: [this.axes.x], left: [this.axes.y], match_aspect: chart.equal, toolbar_location: null, title: null,
      center: Object.values(this.axes).map((axis, dimension) => make("Grid", {...dress.Grid, axis, dimension})),
      ...options,
    })
    this.drawn = new Map()
    this.ranges = {}
    this.attached = this.#attach(element)
  }

  // Plots go into the page one at a time, so that the first is seen while the others are being built.
  #attach(element) {
    const document = new (Bokeh.require("document").Document)(), removal = new AbortController()
    document.config.notifications = null // their panel would cover the plot
    const attached = Figure.queue.then(() => {
      document.add_root(this.plot)
      return listeningUntil(removal.signal, () => Bokeh.embed.add_document_standalone(document, element))
    })
    Figure.queue = attached.then(painted, painted)
    this.remove = async () => {
      for (const view of (await attached).roots) view.remove()
      removal.abort()
      Bokeh.documents.splice(Bokeh.documents.indexOf(document), 1)
    }
    return attached.then((views) => views.get(this.plot))
  }

  show(chart, numbers, frame) {
    const look = ({glyph, style, scale}) => [glyph, style, scale?.name]
    const keepsZoom = [..."xy"].every(
      (name) => this.ranges[name]?.subject === subject(chart, name) && overlaps(this.plot[`${name}_range`], chart[name].range))
    this.drawn = carriedOver(this.drawn, chart.layers, look, (layer) => this.#renderer(layer))
    const renderers = [...this.drawn.values()], filled = chart.layers.some((layer) => layer.scale)
    Object.assign(this, {chart, numbers, renderers, frame})
    chart.layers.forEach(({name, scale}, index) => {
      renderers[index].name = name
      if (scale) renderers[index].glyph.color_mapper.setv({low: scale.limits[0], high: scale.limits[1]})
      this.#fill(index)
    })
    const old = this.plot.renderers
    if (old.length !== renderers.length || old.some((renderer, index) => renderer !== renderers[index])) {
      this.plot.renderers = renderers
    }
    this.plot.name = chart.title
    for (const grid of this.plot.center) grid.visible = !filled
    for (const name of "xy") this.#setAxis(name, filled)
    if (this.zoomed && !keepsZoom) this.plot.reset.emit()
  }

  get moves() {
    return this.chart.layers.some((layer) => frameCount(layer) > 1)
  }

  showFrame(frame) {
    if (frame === this.frame) return
    this.frame = frame
    this.chart.layers.forEach((layer, index) => frameCount(layer) > 1 && this.#fill(index))
    if (this.chart.y.tops.length) this.#setAxis("y", false)
  }

  #renderer({glyph, columns, style, scale}) {
    const properties = {...Object.fromEntries(Object.keys(columns).map((field) => [field, {field}])), ...style}
    if (style.line_dash in DASHES) properties.line_dash = {value: DASHES[style.line_dash]}
    if (glyph === "text") {
      const size = parseFloat(style.text_font_size) * this.dress.magnified
      Object.assign(properties, {text_font: {value: this.theme.font}, text_font_size: {value: `${size}px`}})
    }
    if (scale) {
      properties.color_mapper = make("LinearColorMapper", {palette: this.theme.scales[scale.name], nan_color: this.theme.missing})
    }
    const level = scale ? "image" : "glyph"
    return make("GlyphRenderer", {glyph: make(GLYPHS[glyph], properties), data_source: make("ColumnDataSource"), level})
  }

  #fill(index) {
    const layer = this.chart.layers[index], frame = Math.min(this.frame, frameCount(layer) - 1)
    const columns = Object.entries(layer.columns).map(([name, column]) => [name, columnAt(column, this.numbers, frame)])
    this.writing = true
    this.renderers[index].data_source.setv({data: Object.fromEntries(columns)}, {check_eq: false})
    this.writing = false
  }

  #setAxis(name, filled) {
    const {label, log, range: [bottom, top], tops, ticks} = this.chart[name], axis = this.axes[name]
    const range = [bottom, tops[this.frame] ?? top]
    if (axis.axis_label?.text !== label) axis.axis_label = plain(label)
    if (ticks.length) {
      axis.ticker.ticks = ticks.map(([place]) => place)
      axis.major_label_overrides = new Map(ticks)
    }
    const shown = this.ranges[name], same = shown?.subject === subject(this.chart, name)
    if (same && (`${shown.range}` === `${range}` || (!filled && holds(shown.range, range, log)))) return
    this.ranges[name] = {subject: subject(this.chart, name), range}
    const [start, end] = range, home = {reset_start: start, reset_end: end}
    if (!this.chart.equal) this.plot[`${name}_range`].setv(this.zoomed ? home : {...home, start, end})
  }
}
