// The board's zooms as the text of a link's field: `density:-1,1,0,0.5;residual:…` (see board.py).

/** @import {Model} from "./types/host.ts" */
/** @import {BoardMessage, BoardParameters, Zoom} from "./types/scene.ts" */
/** @typedef {{key: () => string, zoom?: Zoom}} Zoomable */

const PRECISION = 1e-4 // of an axis's length

/**
 * The shortest numbers that give the same picture.
 * @param {number[]} ends Those of x, then those of y.
 */
const rounded = (ends) =>
  ends.map((end, index) => {
    const digits = Math.ceil(Math.log10(Math.abs(end / (ends[index ^ 1] - end)) / PRECISION))
    return Number(end.toPrecision(Math.min(Math.max(digits || 0, 4), 17)))
  })

/**
 * @param {Model<BoardParameters>} model
 * @param {(message: BoardMessage) => void} post
 * @param {() => Zoomable[]} cards Those on the board.
 */
export function linkZooms(model, post, cards) {
  let known = model.zoom
  /** Python's zooms are applied to each scene up to the first finished one, as their plots may come late. */
  let pending = known !== ""

  const apply = () => {
    const wanted = new Map(known.split(";").map((entry) => [entry.split(":")[0], entry.split(":")[1]]))
    for (const {key, zoom} of cards()) zoom?.set(wanted.get(key())?.split(",").map(Number))
  }
  const report = () => {
    pending = false
    const entries = cards().flatMap(({key, zoom}) => {
      const ends = zoom?.get()
      return ends ? [`${key()}:${rounded(ends)}`] : []
    })
    if (entries.join(";") === known) return
    known = entries.join(";")
    post({zoom: known})
  }
  model.on("zoom", () => {
    if (model.zoom === known) return
    known = model.zoom
    pending = true
    apply()
  })
  return {
    report,
    /** @param {boolean} finished Whether the scene that was just drawn is. */
    drawn(finished) {
      if (pending) apply()
      if (finished || !pending) report()
    },
  }
}
