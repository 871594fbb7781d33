// Lays the cards out. Titles, legends and captions are HTML, so that they wrap and never cover the data.

const MARKERS = {
  circle: "M6 6a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  square: "M6.5 2.5h7v7h-7z",
  diamond: "M10 1l4 5-4 5-4-5z",
  triangle: "M10 2l4.5 8h-9z",
  inverted_triangle: "M10 10l4.5-8h-9z",
  hex: "M8 2.5h4l2 3.5-2 3.5H8L6 6z",
  cross: "M10 2v8M6 6h8",
  x: "M7 3l6 6M13 3l-6 6",
}
const SHAPES = {patch: "M3 1h14v10H3z", quad: "M3 1h14v10H3z", vspan: "M10 0v12"}
const DASHES = {dashed: "5 3", dotted: "2 2"}

function swatch(entry) {
  if (entry.glyph === "image") {
    const ramp = h("i", {style: `background: linear-gradient(to right, ${entry.colours})`})
    return h("span", {}, `${entry.label} ${entry.ends[0]}`, ramp, entry.ends[1])
  }
  const d = entry.glyph === "scatter" ? (MARKERS[entry.marker] ?? MARKERS.circle) : (SHAPES[entry.glyph] ?? "M1 6h18")
  const path = h("path", {
    d, fill: entry.fill_color ?? "none", "fill-opacity": entry.fill_alpha, stroke: entry.line_color,
    "stroke-width": entry.line_width, "stroke-dasharray": DASHES[entry.line_dash],
  })
  return h("span", {}, h("svg", {viewBox: "0 0 20 12", width: 20, height: 12}, path), entry.label)
}

function table({columns, rows}) {
  const line = (tag, cells) => h("tr", {}, ...cells.map((cell) => h(tag, {}, cell)))
  const body = h("tbody", {}, ...rows.map((cells) => line("td", cells)))
  return h("div", {class: "scroll", tabindex: 0}, h("table", {}, h("thead", {}, line("th", columns)), body))
}

// Shows the coordinates under the pointer, to as many digits as the axes can resolve.
function readout(body, figure) {
  const label = h("output", {class: "readout", "aria-hidden": "true"})
  body.onpointerleave = () => { label.textContent = "" }
  body.onpointermove = ({clientX, clientY}) => {
    const view = Bokeh.index.find_one(figure)
    if (!view) return
    const {left, top} = view.canvas_view.el.getBoundingClientRect(), {bbox, x_scale, y_scale} = view.frame
    const reading = (scale, pixel) => {
      const value = scale.invert(pixel), step = Math.abs(scale.invert(pixel + 1) - value)
      const digits = Math.min(Math.max(Math.ceil(Math.log10(Math.abs(value) / step)), 1), 15)
      const rounded = Number(value.toPrecision(digits))
      return (Math.abs(rounded) < 1e-3 ? rounded.toExponential() : String(rounded)).replaceAll("-", "−")
    }
    const x = clientX - left, y = clientY - top
    label.textContent = bbox.contains(x, y) ? `${reading(x_scale, x)}, ${reading(y_scale, y)}` : ""
  }
  body.append(label)
  return label
}

// `plot` is {element, figure}, or undefined for a table.
function card(plot, saveAs) {
  const title = h("h3"), legend = h("div", {class: "legend"}), caption = h("figcaption")
  const body = h("div", {class: "body", role: plot && "img", ondblclick: () => plot?.figure.reset.emit()}, plot?.element)
  const coordinates = plot && readout(body, plot.figure)
  const entry = (label, onclick) => h("button", {onclick}, label)
  const icon = h("path", {d: "M8 2v8M4.5 6.5L8 10l3.5-3.5M3 13h10", fill: "none", stroke: "currentColor", "stroke-width": 1.5})
  const summary = h("summary", {title: "Save for slides, or as numbers"}, h("svg", {viewBox: "0 0 16 16", width: 16}, icon))
  const menu = dropDown(summary, h("div", {},
    plot && entry("PNG for slides", () => saveAs("png")),
    plot && entry("SVG for slides", () => saveAs("svg")),
    entry("Numbers as CSV", () => saveAs("csv")),
    plot && entry("Reset zoom", () => plot.figure.reset.emit())))
  const element = h("figure", {class: "card"}, h("header", {}, h("div", {}, title, legend), menu), body, caption)
  return {element, plot, update(spec, wide) {
    element.classList.toggle("wide", wide)
    element.classList.toggle("waiting", spec.waiting)
    title.textContent = body.ariaLabel = spec.title
    summary.ariaLabel = `Save ${spec.title}`
    caption.textContent = spec.caption
    coordinates?.replaceChildren()
    legend.replaceChildren(...(spec.legend ?? []).map(swatch))
    if (spec.rows) body.replaceChildren(table(spec))
  }}
}

// A card that would stand alone in its row fills it.
function widths(specs) {
  let column = 0
  return specs.map((spec, index) => {
    const wide = spec.wide || (column === 0 && (specs[index + 1]?.wide ?? true))
    column = wide ? 0 : 1 - column
    return wide
  })
}

// Panel calls this again whenever the list of panes changes.
export function render({model, view, el}) {
  const post = connect(model, view, {slide: saveSlide})
  const plots = model.get_child("panes").map((element, index) => ({element, figure: model.panes[index]}))
  const grid = h("div", {class: "cards"}), controls = player(model, () => plots.map((plot) => plot.figure), post)
  let cards = []

  const draw = () => {
    const spec = JSON.parse(model.spec), waiting = [...plots], wide = widths(spec.cards)
    if (spec.cards.filter((entry) => !entry.rows).length !== plots.length) return // the panes are on their way
    cards = spec.cards.map((entry, index) => {
      const plot = entry.rows ? undefined : waiting.shift()
      const kept = cards[index] && cards[index].plot === plot
      return kept ? cards[index] : card(plot, (format) => post({card: index, format}))
    })
    grid.dataset.cards = spec.cards.some((entry) => entry.wide) ? "" : cards.length
    cards.forEach((shown, index) => shown.update(spec.cards[index], wide[index]))
    const elements = cards.map((shown) => shown.element)
    if (elements.length !== grid.children.length || elements.some((element, index) => element !== grid.children[index])) {
      grid.replaceChildren(...elements)
    }
    controls.update(spec)
    grid.dataset.scene = spec.count ?? 0
  }
  for (const flag of ["dimmed", "busy"]) {
    const toggle = () => grid.classList.toggle(flag, model[flag])
    model.on(flag, toggle)
    toggle()
  }
  model.on("spec", draw)
  draw()
  el.append(controls.element, grid)
}
