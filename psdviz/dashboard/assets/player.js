// Steps through frames with no traffic: every frame is already in the browser.

const PLAY_SECONDS = 5
const SLOWEST_FRAME = 0.7 // seconds, for scenes of a few frames
const ICONS = {play: "M4 2l8 5-8 5z", pause: "M3 2h3v10H3zM8 2h3v10H8z"}

// `update(spec)` returns the frame to show, and `showFrame` hears of each later one.
function player(model, showFrame, post) {
  let labels = [], timer = null, position = model.position
  const id = newId(), name = h("label", {for: id}), output = h("output", {for: id, "aria-live": "off"})
  const range = h("input", {type: "range", min: 0, id})
  const icon = h("path", {fill: "white", d: ICONS.play})
  const button = h("button", {"aria-label": "Play"}, h("svg", {viewBox: "0 0 14 14", width: 14}, icon))
  const element = h("div", {class: "player"}, button, name, range, output)

  const label = () => labels[range.value] ?? ""
  const read = () => {
    refill(output, range.ariaValueText = label())
    fillTrack(range)
    return labels.length ? Number(range.value) : Number.MAX_SAFE_INTEGER
  }
  // The place is kept as a share, since a coarse result has fewer frames than the one that follows it.
  const show = () => {
    position = range.value / (labels.length - 1 || 1)
    showFrame(read())
  }
  const place = () => {
    if (!range.matches(":active")) range.value = Math.round(position * range.max)
    return read()
  }
  const report = () => post({position})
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
    if (timer) return
    position = model.position
    showFrame(place())
  })
  model.on("remove", () => setPlaying(false))

  return {element, label, update(spec) {
    const recut = labels.length !== spec.frames.length
    labels = spec.frames
    if (timer && recut) setPlaying(labels.length > 1)
    element.hidden = !labels.length
    refill(name, spec.player ?? "")
    range.max = Math.max(labels.length - 1, 0)
    return place()
  }}
}
