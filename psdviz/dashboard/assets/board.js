// Lays the cards out, and keeps those that the next scene can use.

import {createCard} from "./card.js"
import {connect, decode} from "./connection.js"
import {h} from "./dom.js"
import {figureKey} from "./figure.js"
import {seekKernel} from "./kernel.js"
import {arrange} from "./layout.js"
import {createLive, hearHolds} from "./live.js"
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

/** @param {RenderContext<BoardParameters>} context */
export function render({model, view, el}) {
  const {post, answered, signal} = connect(model, view, {preview: ({content}) => live.answered(decode(content))})
  const live = createBoard(model, el, post)
  hearHolds(view, live.hold, signal)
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
    if ((model.busy || model.previewing) && !signal.aborted) await post({collect: true})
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
  let {content} = model
  /** @type {Scene | undefined} */
  let drawn
  let previews = 0 // since the scene was drawn
  const post = toPython ?? (() => {})
  const grid = h("div", {class: "cards"})
  const player = createPlayer(model, post, (frame) => {
    for (const card of cards.values()) card.showFrame(frame)
  })
  const zooms = linkZooms(model, post, () => [...cards.values()])
  const live = createLive(post, {
    begin() {
      if (drawn?.live) player.pause()
      return Boolean(drawn?.live)
    },
    paint(content) {
      const {scene, numbers} = unpack(content)
      for (const card of cards.values()) card.preview(scene.cards, numbers)
      grid.dataset.previews = String(++previews)
    },
    released: () => drawIfDue(),
  })
  const board = {
    theme: model.esm_constants,
    post,
    connected: Boolean(toPython),
    frameLabel: player.label,
    onZoom: zooms.report,
    draggable: () => Boolean(drawn?.draggable),
    hold: live.hold,
  }

  /** @param {typeof cards} next */
  const replaceCards = (next) => {
    for (const [key, {figure}] of cards) if (!next.has(key)) figure?.remove()
    cards = next
  }
  const beside = h("aside", {class: "card"}, model.get_child?.("beside"))
  const layOut = () => {
    if (!drawn) return
    const elements = [...cards.values()].map(({element}) => element)
    const {layout, spans} = arrange(drawn, model.has_beside)
    Object.assign(grid.dataset, {layout, cards: elements.length})
    for (const [index, element] of elements.entries()) element.style.setProperty("--span", String(spans[index]))
    if (model.has_beside) elements.splice(1, 0, beside)
    // Only those that differ are moved, since an element that leaves the page loses the focus.
    for (const child of [...grid.children]) if (!elements.some((element) => element === child)) child.remove()
    for (const [index, element] of elements.entries()) {
      if (grid.children[index] !== element) grid.insertBefore(element, grid.children[index] ?? null)
    }
  }

  const draw = async () => {
    content = model.content
    const {scene, numbers} = unpack(content)
    drawn = scene
    previews = 0
    delete grid.dataset.previews
    /** @param {Card} spec */
    const editableLayer = (spec) =>
      "layers" in spec ? spec.layers.find(({name}) => name && name === scene.editable)?.name : undefined
    /** @param {Card} spec */
    const keyOf = (spec) => ("layers" in spec ? [figureKey(spec), editableLayer(spec)] : [])
    replaceCards(reuseByKey(cards, scene.cards, keyOf, (spec) => createCard(spec, editableLayer(spec), board)))

    const shown = [...cards.values()]
    for (const [index, card] of shown.entries()) card.update(scene.cards[index], index)
    layOut()
    const frame = player.update(scene)
    await Promise.all(shown.map((card, index) => card.plot(scene.cards[index], numbers, frame)))
    if (scene === drawn) zooms.drawn(scene.finished)
    grid.dataset.scene = String(Math.max(scene.count, Number(grid.dataset.scene ?? 0)))
  }
  /** A scene waits while something is held, and the last preview stays until its own result has come. */
  const drawIfDue = () => {
    if (live.holding() || (previews && model.previewing)) return
    if (previews || content !== model.content) draw()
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
  model.on(["content", "previewing"], drawIfDue)
  model.on("has_beside", layOut)
  model.on("remove", () => replaceCards(new Map()))
  el.append(player.element, grid)
  showActivity()
  draw()
  return live
}
