// Steps through frames with no traffic: every frame is already in the browser (see plots/live.py).

const PLAY_SECONDS = 5
const SLOWEST_FRAME = 0.7 // seconds, for scenes of a few frames
const ICONS = {play: "M4 2l8 5-8 5z", pause: "M3 2h3v10H3zM8 2h3v10H8z"}

function showFrame(figures, frame, count) {
  for (const renderer of figures.flatMap((figure) => figure.renderers)) {
    const [store, frames] = renderer.tags
    if (frames !== count) continue // a still layer, or one that is left from another scene
    const data = {}
    for (const [name, [flat]] of Object.entries(store.data)) {
      const size = flat.length / count
      const Plain = flat.BYTES_PER_ELEMENT === 4 ? Float32Array : Float64Array
      const slice = new Plain(flat.buffer, flat.byteOffset + frame * size * flat.BYTES_PER_ELEMENT, size).slice()
      const image = name === "image" && renderer.data_source.data.image[0]
      data[name] = image ? [new image.constructor(slice.buffer, image.shape)] : slice
    }
    renderer.data_source.data = data
  }
}

function player(model, figures, post) {
  let labels = [], timer = null, position = model.position
  const id = newId(), name = h("label", {for: id}), output = h("output", {for: id, "aria-live": "off"})
  const range = h("input", {type: "range", min: 0, id})
  const icon = h("path", {fill: "white", d: ICONS.play})
  const button = h("button", {"aria-label": "Play"}, h("svg", {viewBox: "0 0 14 14", width: 14}, icon))
  const element = h("div", {class: "player"}, button, name, range, output)

  const show = () => {
    output.textContent = range.ariaValueText = labels[range.value] ?? ""
    fillTrack(range)
    if (labels.length) showFrame(figures(), Number(range.value), labels.length)
  }
  const place = () => {
    if (!timer && !range.matches(":active")) range.value = Math.round(position * range.max)
    show()
  }
  const report = () => {
    position = range.value / (labels.length - 1 || 1)
    post({position})
  }
  const setPlaying = (playing) => {
    clearInterval(timer)
    timer = playing ? setInterval(step, 1000 * Math.min(PLAY_SECONDS / labels.length, SLOWEST_FRAME)) : null
    button.ariaLabel = playing ? "Pause" : "Play"
    icon.setAttribute("d", playing ? ICONS.pause : ICONS.play)
  }
  const step = () => {
    range.stepUp()
    show()
    if (range.value === range.max) { setPlaying(false); report() }
  }
  button.onclick = () => {
    if (timer) report()
    else if (range.value === range.max) { range.value = 0; show() }
    setPlaying(!timer)
  }
  range.oninput = () => { setPlaying(false); show() }
  range.onchange = report
  model.on("position", () => {
    position = model.position
    place()
  })
  model.on("remove", () => setPlaying(false))

  return {element, update(spec) {
    labels = spec.frames
    element.hidden = !labels.length
    name.textContent = spec.player
    range.max = Math.max(labels.length - 1, 0)
    place()
  }}
}
