// Lays the cards out, and keeps those that the next scene can use.

import {createCard} from "./card.js"
import {connect} from "./connection.js"
import {h} from "./dom.js"
import {figureKey} from "./figure.js"
import {seekKernel} from "./kernel.js"
import {createPlayer} from "./player.js"
import {reuseByKey} from "./reuse.js"
import {showSilence} from "./silence.js"
import {linkZooms} from "./zooms.js"

/** @import {Model, RenderContext} from "./types/host.ts" */
/** @import {BoardMessage, BoardParameters, Card, Scene} from "./types/scene.ts" */

const FADE_AFTER = 350 // milliseconds, so that quick updates do not flicker
const ASK_EVERY = 2000 // milliseconds between asking for the status of work under way

/**
 * @param {ArrayBuffer} content JSON, a zero byte, and then the numbers of every chart.
 * @returns {{scene: Scene, numbers: ArrayBuffer}}
 */
function unpack(content) {
  const end = new Uint8Array(content).indexOf(0)
  return {scene: JSON.parse(new TextDecoder().decode(content.slice(0, end))), numbers: content.slice(end + 1)}
}

/**
 * Whether each card fills its row. One that would stand alone does too.
 * @param {Card[]} specs
 */
function fullWidth(specs) {
  let column = 0
  return specs.map((spec, index) => {
    const wide = spec.wide || (column === 0 && (specs[index + 1]?.wide ?? true))
    column = wide ? 0 : 1 - column
    return wide
  })
}

/** @param {RenderContext<BoardParameters>} context */
export function render({model, view, el}) {
  const {post, answered, signal} = connect(model, view)
  createBoard(model, el, post)
  showSilence(view, el, signal)
  seekKernel(view, answered, signal)
  askWhileBusy(model, post, signal)
}

/**
 * Python sends each status unasked where it can. This finds out if it cannot, and gets the status anyway.
 * @param {Model<BoardParameters>} model
 * @param {(message: BoardMessage) => Promise<void>} post
 * @param {AbortSignal} signal
 */
async function askWhileBusy(model, post, signal) {
  while (!signal.aborted) {
    await new Promise((resolve) => setTimeout(resolve, ASK_EVERY))
    if (model.busy && !signal.aborted) await post({collect: true})
  }
}

/**
 * @param {Model<BoardParameters>} model
 * @param {HTMLElement} el
 * @param {(message: BoardMessage) => void} [toPython] A saved page has none.
 */
export function createBoard(model, el, toPython) {
  /** @type {Map<string, ReturnType<typeof createCard>>} */
  let cards = new Map()
  let fadeTimer = 0
  let draggable = false
  const post = toPython ?? (() => {})
  const grid = h("div", {class: "cards"})
  const player = createPlayer(model, post, (frame) => {
    for (const {figure} of cards.values()) figure?.showFrame(frame)
  })
  const zooms = linkZooms(model, post, () => [...cards.values()])
  const board = {
    theme: model.esm_constants,
    post,
    connected: Boolean(toPython),
    frameLabel: player.label,
    onZoom: zooms.report,
    draggable: () => draggable,
  }

  /** @param {typeof cards} next */
  const replaceCards = (next) => {
    for (const [key, {figure}] of cards) if (!next.has(key)) figure?.remove()
    cards = next
  }
  const draw = async () => {
    const {content} = model
    const {scene, numbers} = unpack(content)
    draggable = Boolean(scene.draggable)
    /** @param {Card} spec */
    const editableLayer = (spec) =>
      "layers" in spec ? spec.layers.find(({name}) => name && name === scene.editable)?.name : undefined
    /** @param {Card} spec */
    const keyOf = (spec) => ("layers" in spec ? [figureKey(spec), editableLayer(spec)] : [])
    replaceCards(reuseByKey(cards, scene.cards, keyOf, (spec) => createCard(spec, editableLayer(spec), board)))

    const shown = [...cards.values()]
    const wide = fullWidth(scene.cards)
    grid.dataset.layout = scene.layout ?? ""
    grid.dataset.cards = scene.layout || scene.cards.some((spec) => spec.wide) ? "" : String(shown.length)
    for (const [index, card] of shown.entries()) card.update(scene.cards[index], index, wide[index])
    if (shown.length !== grid.children.length || shown.some(({element}, index) => element !== grid.children[index])) {
      grid.replaceChildren(...shown.map(({element}) => element))
    }
    const frame = player.update(scene)
    await Promise.all(shown.map((card, index) => card.plot(scene.cards[index], numbers, frame)))
    if (content === model.content) zooms.drawn(scene.finished)
    grid.dataset.scene = String(Math.max(scene.count, Number(grid.dataset.scene ?? 0)))
  }
  const showActivity = () => {
    grid.classList.toggle("busy", model.busy)
    if (grid.classList.contains("dimmed") === model.dimmed) return
    grid.classList.toggle("dimmed")
    // With a delay in CSS, the browser would give the plots a layer of their own and paint them all at once.
    clearTimeout(fadeTimer)
    if (model.dimmed) fadeTimer = setTimeout(() => grid.classList.add("faded"), FADE_AFTER)
    else grid.classList.remove("faded")
  }
  model.on(["dimmed", "busy"], showActivity)
  model.on("content", draw)
  model.on("remove", () => replaceCards(new Map()))
  el.append(player.element, grid)
  showActivity()
  draw()
}
