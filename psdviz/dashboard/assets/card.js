// One card: a table or a plot, with its title, legend, caption and menu.

import {dropDown, h, setChildren, svg} from "./dom.js"
import {coordinateReadout, editableFigure, zoomableFigure} from "./gestures.js"
import {legendEntries} from "./legend.js"
import {saveSlide} from "./slide.js"

/** @import {BoardMessage, Card, Table, Theme} from "./types/scene.ts" */

const SAVE_ICON = "M8 2v8M4.5 6.5L8 10l3.5-3.5M3 13h10"

/** @param {Table} spec */
function table({columns, rows}) {
  /** @type {(tag: "th" | "td", cells: string[]) => HTMLElement} */
  const line = (tag, cells) => h("tr", {}, ...cells.map((cell) => h(tag, {}, cell)))
  const body = h("tbody", {}, ...rows.map((cells) => line("td", cells)))
  return h("div", {class: "scroll", tabindex: 0}, h("table", {}, h("thead", {}, line("th", columns)), body))
}

/**
 * @param {Card} first What the card shows first. Later charts must have its `figureKey`.
 * @param {string | undefined} editable The name of a layer whose points can be dragged.
 * @param {{theme: Theme, post: (message: BoardMessage) => void, frameLabel: () => string}} board
 */
export function createCard(first, editable, {theme, post, frameLabel}) {
  const title = h("h3")
  const legend = h("div", {class: "legend"})
  const caption = h("figcaption")
  const body = h("div", {class: "body", role: "layers" in first && "img"})
  const resetZoom = h("button", {class: "reset", hidden: true}, "Reset zoom")
  const {figure, show} = !("layers" in first)
    ? {}
    : editable
      ? editableFigure(body, first, theme, editable, (edited) => post({edited}))
      : zoomableFigure(body, first, theme, resetZoom)
  const coordinates = figure && coordinateReadout(body, figure.plot)
  let indexOnBoard = 0

  const name = () => [title.textContent, figure?.animated && frameLabel()].filter(Boolean).join(", ")
  /** @param {string} extension */
  const filename = (extension) => {
    const words = name()
      .toLowerCase()
      .match(/[\p{L}\p{N}]+(\.\d+)?/gu) ?? ["psdviz"]
    return `${words.join("-")}.${extension}`
  }
  /** @type {(label: string, onclick: () => void) => HTMLElement} */
  const entry = (label, onclick) => h("button", {onclick}, label)
  const icon = svg("path", {d: SAVE_ICON, fill: "none", stroke: "currentColor", "stroke-width": 1.5})
  const summary = h(
    "summary",
    {title: "Save for slides, or as numbers"},
    svg("svg", {viewBox: "0 0 16 16", width: 16}, icon),
  )
  const entries = h(
    "div",
    {},
    figure && entry("PNG for slides", () => saveSlide(figure, name(), filename("png"))),
    figure && entry("SVG for slides", () => saveSlide(figure, name(), filename("svg"))),
    entry("Numbers as CSV", () => post({card: indexOnBoard, frame: figure?.frame, filename: filename("csv")})),
  )
  const header = h("header", {}, h("div", {}, title, legend), dropDown(summary, entries), resetZoom)
  const element = h("figure", {class: "card"}, header, body, caption)

  return {
    element,
    figure,
    /**
     * Everything but the plot.
     * @param {Card} spec
     * @param {number} index
     * @param {boolean} wide
     */
    update(spec, index, wide) {
      indexOnBoard = index
      element.classList.toggle("wide", wide)
      element.classList.toggle("waiting", spec.waiting)
      body.ariaLabel = spec.title
      summary.ariaLabel = `Save ${spec.title}`
      setChildren(title, spec.title)
      setChildren(caption, spec.caption)
      if ("layers" in spec) setChildren(legend, ...legendEntries(spec.layers, theme.scales))
      else setChildren(body, table(spec))
    },
    /**
     * Resolves once the plot is in the page.
     * @param {Card} spec
     * @param {ArrayBuffer} numbers
     * @param {number} frame
     */
    async plot(spec, numbers, frame) {
      if (!figure || !show || !("layers" in spec)) return
      const before = figure.chart
      show(spec, numbers, frame)
      if (figure.chart !== before) coordinates?.replaceChildren()
      await figure.view
    },
  }
}
