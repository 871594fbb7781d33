// Saves a chart that stands alone on a 16:9 slide, with its title, legend and large type. Bokeh draws it as
// SVG, out of sight.

const SLIDE = {width: 1280, height: 720}
const PNG_SCALE = 2

function asZoomed(chart, plot) {
  const axis = (name, {start, end}) => ({...chart[name], range: [start, end], tops: []})
  return {...chart, x: axis("x", plot.x_range), y: axis("y", plot.y_range), equal: false}
}

function slideOf(stage, {chart: whole, plot, zoomed, numbers, frame, theme}, heading) {
  const chart = zoomed ? asZoomed(whole, plot) : whole, dress = theme.slide
  const title = make("Title", {...dress.Title, text: plain(heading)})
  const slide = new Figure(stage, chart, theme, dress, {...SLIDE, title, output_backend: "svg", min_border: 30})
  slide.show(chart, numbers, frame)
  const items = []
  for (const [value, renderer] of new Map(chart.layers.map((layer, index) => [layer.label, slide.renderers[index]]))) {
    const {color_mapper} = renderer.glyph
    if (color_mapper) slide.plot.add_layout(make("ColorBar", {...dress.ColorBar, color_mapper, title: value}), "right")
    else if (value) items.push(make("LegendItem", {label: {value}, renderers: [renderer]}))
  }
  const legend = make("Legend", {...dress.Legend, items, orientation: "horizontal", glyph_width: 40, location: "left"})
  slide.plot.add_layout(legend, "above")
  return slide
}

async function saveSlide(figure, heading, filename) {
  const stage = h("div", {style: "position: fixed; top: 0; left: -5000px"}), slide = slideOf(stage, figure, heading)
  document.body.append(stage)
  const view = await slide.attached
  await view.ready
  while (!view.is_idle) await new Promise(requestAnimationFrame)
  // The legend has its true size only once it has been painted.
  view.invalidate_layout()
  for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame)
  const svg = new Blob([view.export("svg").ctx.get_serialized_svg(true)], {type: "image/svg+xml"})
  await slide.remove()
  stage.remove()
  if (filename.endsWith(".svg")) return save(filename, svg)
  const image = h("img", {src: URL.createObjectURL(svg)})
  await image.decode()
  const canvas = h("canvas", {width: PNG_SCALE * SLIDE.width, height: PNG_SCALE * SLIDE.height})
  const context = Object.assign(canvas.getContext("2d"), {fillStyle: "white"})
  context.fillRect(0, 0, canvas.width, canvas.height) // the SVG leaves a clear rim
  context.drawImage(image, 0, 0, canvas.width, canvas.height)
  URL.revokeObjectURL(image.src)
  canvas.toBlob((png) => save(filename, png))
}
