// One card: a table or a plot, with its title, legend, caption and menu.

function table({columns, rows}) {
  const line = (tag, cells) => h("tr", {}, ...cells.map((cell) => h(tag, {}, cell)))
  const body = h("tbody", {}, ...rows.map((cells) => line("td", cells)))
  return h("div", {class: "scroll", tabindex: 0}, h("table", {}, h("thead", {}, line("th", columns)), body))
}

// Shows the coordinates under the pointer, to as many digits as the axes can resolve.
function readout(body, plot) {
  const label = h("output", {class: "readout", "aria-hidden": "true"})
  body.onpointerleave = () => { label.textContent = "" }
  body.onpointermove = ({clientX, clientY}) => {
    const view = Bokeh.index.find_one(plot)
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

// Dragging zooms, unless the chart has a layer named `editable`. Then it moves that layer's points.
function plotIn(body, chart, theme, editable, onEdit) {
  const tool = make(editable ? "PointDrawTool" : "BoxZoomTool")
  const toolbar = make("Toolbar", {tools: [tool], active_drag: tool})
  const figure = new Figure(chart, theme, theme.screen, {toolbar, sizing_mode: "stretch_both", min_width: 0, min_height: 0})
  const coordinates = readout(body, figure.plot)
  let view, watched
  body.ondblclick = () => figure.plot.reset.emit()

  const watch = (renderer) => {
    const source = renderer.data_source
    tool.renderers = [watched = renderer]
    source.properties.data.change.connect(() => figure.writing || onEdit([[...source.data.x], [...source.data.y]]))
  }
  return {figure, show(chart, numbers, frame) {
    // Points that were dragged must go back if the lab refused the move.
    if (chart.arrival === figure.chart?.arrival && chart.title === figure.chart.title && !editable) {
      figure.showFrame(frame)
      return view
    }
    figure.show(chart, numbers, frame)
    coordinates.replaceChildren()
    const points = editable && figure.renderers.find((renderer) => renderer.name === editable)
    if (points && points !== watched) watch(points)
    return view ??= figure.attach(body)
  }}
}

// `board` has the theme, `post` and the current frame's label.
function card(first, editable, board) {
  const title = h("h3"), legend = h("div", {class: "legend"}), caption = h("figcaption")
  const body = h("div", {class: "body", role: first.layers && "img"})
  const plot = first.layers && plotIn(body, first, board.theme, editable, (edited) => board.post({edited}))
  let place
  const filename = (ending) => `${title.textContent.toLowerCase().match(/[\p{L}\p{N}]+/gu).join("-")}.${ending}`
  const entry = (label, onclick) => h("button", {onclick}, label)
  const icon = h("path", {d: "M8 2v8M4.5 6.5L8 10l3.5-3.5M3 13h10", fill: "none", stroke: "currentColor", "stroke-width": 1.5})
  const summary = h("summary", {title: "Save for slides, or as numbers"}, h("svg", {viewBox: "0 0 16 16", width: 16}, icon))
  const menu = dropDown(summary, h("div", {},
    plot && entry("PNG for slides", () => saveSlide(plot.figure, board.frameLabel(), filename("png"))),
    plot && entry("SVG for slides", () => saveSlide(plot.figure, board.frameLabel(), filename("svg"))),
    entry("Numbers as CSV", () => board.post({card: place, filename: filename("csv")})),
    plot && entry("Reset zoom", () => plot.figure.plot.reset.emit())))
  const element = h("figure", {class: "card"}, h("header", {}, h("div", {}, title, legend), menu), body, caption)
  return {element, plot, update(spec, index, wide) {
    place = index
    element.classList.toggle("wide", wide)
    element.classList.toggle("waiting", spec.waiting)
    body.ariaLabel = spec.title
    summary.ariaLabel = `Save ${spec.title}`
    refill(title, spec.title)
    refill(caption, spec.caption)
    if (plot) refill(legend, ...swatches(spec.layers, board.theme.scales))
    else refill(body, table(spec))
  }}
}
