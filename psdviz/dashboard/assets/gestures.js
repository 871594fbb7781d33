// What the pointer does on a plot. `zooming` and `editing` each return a figure, and the function that shows a
// chart in it.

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
      if (Math.abs(value) < step / 2) return "0"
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

function figureIn(body, tool, chart, theme) {
  const toolbar = make("Toolbar", {tools: [tool], active_drag: tool})
  const options = {toolbar, sizing_mode: "stretch_both", min_width: 0, min_height: 0}
  return new Figure(body, chart, theme, theme.screen, options)
}

// Plots fill a tablet's screen, so only a swipe that runs sideways is Bokeh's to see.
function scrollOnUprightSwipes(body, figure) {
  let start
  figure.attached.then((view) => { view.canvas_view.events_el.style.touchAction = "pan-y pinch-zoom" })
  body.addEventListener("pointerdown", (event) => { start = event.pointerType === "touch" && event }, {capture: true})
  body.addEventListener("pointermove", (event) => {
    if (start && event.pointerId === start.pointerId && Math.abs(event.y - start.y) > Math.abs(event.x - start.x)) {
      event.stopPropagation()
    }
  }, {capture: true})
}

// Dragging zooms. `resetButton` shows while it has.
function zooming(body, first, theme, resetButton) {
  const figure = figureIn(body, make("BoxZoomTool"), first, theme)
  const mark = (zoomed) => () => { resetButton.hidden = !(figure.zoomed = zoomed) }
  figure.plot.on_event("rangesupdate", mark(true))
  figure.plot.on_event("reset", mark(false))
  body.ondblclick = resetButton.onclick = () => figure.plot.reset.emit()
  scrollOnUprightSwipes(body, figure)
  return {figure, show(chart, numbers, frame) {
    if (chart.arrival === figure.chart?.arrival && chart.title === figure.chart.title) figure.showFrame(frame)
    else figure.show(chart, numbers, frame)
  }}
}

// Dragging moves the points of the layer named `editable`, and `onEdit` hears where they are then.
function editing(body, first, theme, editable, onEdit) {
  const tool = make("PointDrawTool"), figure = figureIn(body, tool, first, theme)
  const source = () => tool.renderers[0].data_source
  const points = () => [[...source().data.x], [...source().data.y]]
  let known, held = false, deferred

  const changed = () => {
    if (figure.writing || `${points()}` === known) return
    known = `${points()}`
    deferred = null // it would put the points back, and the edit brings a scene of its own
    onEdit(points())
  }
  const show = (chart, numbers, frame) => {
    // New points or axes would move the one in the user's hand.
    deferred = held && [chart, numbers, frame]
    if (held) return
    figure.show(chart, numbers, frame)
    const renderer = figure.renderers.find(({name}) => name === editable)
    if (renderer !== tool.renderers[0]) {
      const selection_glyph = renderer.glyph.clone()
      selection_glyph.setv(theme.selected)
      renderer.setv({selection_glyph, nonselection_glyph: null})
      renderer.data_source.properties.data.change.connect(changed)
      tool.renderers = [renderer]
    }
    source().selected.clear()
    known = `${points()}`
  }
  const release = () => {
    held = false
    setTimeout(() => deferred && show(...deferred)) // once Bokeh has ended the drag
  }
  body.addEventListener("pointerdown", ({shiftKey}) => {
    held = true
    window.addEventListener("pointerup", release, {capture: true, once: true}) // a press can end anywhere
    if (!shiftKey) source().selected.clear() // or a drag would take the last point that was clicked along
  }, {capture: true})
  for (const type of ["pointercancel", "contextmenu"]) body.addEventListener(type, release, {capture: true})
  return {figure, show}
}
