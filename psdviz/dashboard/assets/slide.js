// Saves a figure that Python laid out for a slide: Bokeh draws it as SVG, out of sight.

const PNG_SCALE = 2

async function saveSlide({item, name, format}) {
  const stage = h("div", {style: "position: fixed; top: 0; left: -5000px"})
  document.body.append(stage)
  const views = await Bokeh.embed.embed_item(item, stage)
  const [plot] = views.roots
  await plot.ready
  while (!plot.is_idle) await new Promise(requestAnimationFrame)
  // The legend has its true size only once it has been painted.
  plot.invalidate_layout()
  for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame)
  const svg = new Blob([plot.export("svg").ctx.get_serialized_svg(true)], {type: "image/svg+xml"})
  const {width, height} = plot.model
  Bokeh.documents.splice(Bokeh.documents.indexOf(plot.model.document), 1)
  plot.remove()
  stage.remove()
  if (format === "svg") return save(`${name}.svg`, svg)
  const image = h("img", {src: URL.createObjectURL(svg)})
  await image.decode()
  const canvas = h("canvas", {width: PNG_SCALE * width, height: PNG_SCALE * height})
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height)
  URL.revokeObjectURL(image.src)
  canvas.toBlob((png) => save(`${name}.png`, png))
}
