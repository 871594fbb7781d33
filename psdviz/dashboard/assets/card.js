// One card: a table or a plot, with its title, legend, caption and menu.

function table({columns, rows}) {
  const line = (tag, cells) => h("tr", {}, ...cells.map((cell) => h(tag, {}, cell)))
  const body = h("tbody", {}, ...rows.map((cells) => line("td", cells)))
  return h("div", {class: "scroll", tabindex: 0}, h("table", {}, h("thead", {}, line("th", columns)), body))
}

// `board` has the theme, `post` and the current frame's label.
function card(first, editable, board) {
  const title = h("h3"), legend = h("div", {class: "legend"}), caption = h("figcaption")
  const body = h("div", {class: "body", role: first.layers && "img"})
  const resetZoom = h("button", {class: "reset", hidden: true}, "Reset zoom")
  const {figure, show} = !first.layers ? {}
    : editable ? editing(body, first, board.theme, editable, (edited) => board.post({edited}))
    : zooming(body, first, board.theme, resetZoom)
  const coordinates = figure && readout(body, figure.plot)
  let place
  const name = () => [title.textContent, figure?.moves && board.frameLabel()].filter(Boolean).join(", ")
  const filename = (ending) => `${name().toLowerCase().match(/[\p{L}\p{N}]+(\.\d+)?/gu).join("-")}.${ending}`
  const entry = (label, onclick) => h("button", {onclick}, label)
  const icon = h("path", {d: "M8 2v8M4.5 6.5L8 10l3.5-3.5M3 13h10", fill: "none", stroke: "currentColor", "stroke-width": 1.5})
  const summary = h("summary", {title: "Save for slides, or as numbers"}, h("svg", {viewBox: "0 0 16 16", width: 16}, icon))
  const menu = dropDown(summary, h("div", {},
    figure && entry("PNG for slides", () => saveSlide(figure, name(), filename("png"))),
    figure && entry("SVG for slides", () => saveSlide(figure, name(), filename("svg"))),
    entry("Numbers as CSV", () => board.post({card: place, frame: figure?.frame, filename: filename("csv")}))))
  const header = h("header", {}, h("div", {}, title, legend), menu, resetZoom)
  const element = h("figure", {class: "card"}, header, body, caption)
  return {element, figure, update(spec, index, wide) {
    place = index
    element.classList.toggle("wide", wide)
    element.classList.toggle("waiting", spec.waiting)
    body.ariaLabel = spec.title
    summary.ariaLabel = `Save ${spec.title}`
    refill(title, spec.title)
    refill(caption, spec.caption)
    if (figure) refill(legend, ...swatches(spec.layers, board.theme.scales))
    else refill(body, table(spec))
  }, plot(spec, numbers, frame) {
    if (!figure) return
    const before = figure.chart
    show(spec, numbers, frame)
    if (figure.chart !== before) coordinates.replaceChildren()
    return figure.attached
  }}
}
