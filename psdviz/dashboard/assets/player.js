// Steps through frames with no traffic: every frame is already in the browser.

import {fillTrack, h, ignoreScrolls, newId, setChildren, svg} from "./dom.js"

/** @import {Model} from "./types/host.ts" */
/** @import {BoardMessage, BoardParameters, Scene} from "./types/scene.ts" */

const PLAY_SECONDS = 5
const SLOWEST_FRAME = 0.7 // seconds, for scenes of a few frames
const ICONS = {play: "M4 2l8 5-8 5z", pause: "M3 2h3v10H3zM8 2h3v10H8z"}

/**
 * @param {Model<BoardParameters>} model
 * @param {(message: BoardMessage) => void} post
 * @param {(frame: number) => void} showFrame Called whenever the player moves.
 */
export function createPlayer(model, post, showFrame) {
  /** @type {string[]} */
  let labels = []
  /** @type {number[]} */
  let stops = []
  let timer = 0
  let justStarted = false
  // From 0 to 1, and not a frame's number, since a coarse result has fewer frames than the one that follows it.
  let position = model.position
  const id = newId()
  const name = h("label", {for: id})
  const output = h("output", {for: id, "aria-live": "off"})
  const range = h("input", {type: "range", min: 0, id})
  const icon = svg("path", {fill: "white", d: ICONS.play})
  const button = h("button", {"aria-label": "Play"}, svg("svg", {viewBox: "0 0 14 14", width: 14}, icon))
  const element = h("div", {class: "player"}, button, name, range, output)

  const label = () => labels[range.valueAsNumber] ?? ""
  // Without a player, every layer shows its last frame.
  const frame = () => (labels.length ? range.valueAsNumber : Number.MAX_SAFE_INTEGER)
  const updateReading = () => {
    range.ariaValueText = label()
    setChildren(output, label())
    fillTrack(range)
  }
  const followHandle = () => {
    position = stops[range.valueAsNumber] ?? 1
    updateReading()
    showFrame(frame())
  }
  const moveHandle = () => {
    const gaps = stops.map((stop) => Math.abs(stop - position))
    if (!range.matches(":active")) range.value = String(gaps.lastIndexOf(Math.min(...gaps)))
    updateReading()
  }
  const report = () => post({position})
  /** @param {boolean} playing */
  const setPlaying = (playing) => {
    clearInterval(timer)
    timer = playing ? setInterval(step, 1000 * Math.min(PLAY_SECONDS / labels.length, SLOWEST_FRAME)) : 0
    button.ariaLabel = playing ? "Pause" : "Play"
    icon.setAttribute("d", playing ? ICONS.pause : ICONS.play)
  }
  const step = () => {
    range.stepUp()
    followHandle()
    if (range.value === range.max) setPlaying(false)
    // The first step is reported too, so that words about the frame that was left do not stay.
    if (!timer || justStarted) report()
    justStarted = false
  }
  button.onclick = () => {
    if (timer) report()
    else if (range.value === range.max) {
      range.value = "0"
      followHandle()
    }
    justStarted = !timer
    setPlaying(!timer)
  }
  let beforePress = range.value
  range.onpointerdown = () => {
    beforePress = range.value
  }
  ignoreScrolls(range, () => {
    range.value = beforePress
    followHandle()
  })
  const pause = () => {
    if (!timer) return
    setPlaying(false)
    report()
  }
  /** @param {Event} event */
  const pauseFor = (event) => {
    if (event.composedPath().some((part) => part instanceof Element && part.matches("[data-pauses]"))) pause()
  }
  document.addEventListener("click", pauseFor, {capture: true})
  range.oninput = () => {
    setPlaying(false)
    followHandle()
  }
  range.onchange = report
  model.on("position", () => {
    if (timer) return
    position = model.position
    moveHandle()
    showFrame(frame())
  })
  model.on("remove", () => {
    setPlaying(false)
    document.removeEventListener("click", pauseFor, {capture: true})
  })

  return {
    element,
    label,
    pause,
    /**
     * @param {Scene} scene
     * @returns {number} The frame to show.
     */
    update(scene) {
      const countChanged = labels.length !== scene.frames.length
      labels = scene.frames
      stops = scene.stops
      if (timer && countChanged) setPlaying(labels.length > 1)
      element.hidden = !labels.length
      setChildren(name, scene.player)
      range.max = String(Math.max(labels.length - 1, 0))
      moveHandle()
      return frame()
    },
  }
}
