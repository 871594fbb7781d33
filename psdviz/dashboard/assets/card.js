// One card: a table or a plot, with its title, legend, caption and menu.

import {dropDown, h, setChildren, svg} from "./dom.js"
import {coordinateReadout, zoomableFigure} from "./gestures.js"
import {legendEntries} from "./legend.js"
import {draggableLines} from "./lines.js"
import {editablePoints} from "./points.js"
import {saveSlide} from "./slide.js"

/** @import {Figure} from "./figure.js" */
/** @import {Show} from "./gestures.js" */
/** @import {BoardMessage, Card, Held, Table, Theme, Zoom} from "./types/scene.ts" */

const SAVE_ICON = "M8 2v8M4.5 6.5L8 10l3.5-3.5M3 13h10"

/** @param {string} text */
const slug = (text) => (text.toLowerCase().match(/[\p{L}\p{N}]+(\.\d+)?/gu) ?? ["psdviz"]).join("-")

/** @param {Table} spec */
function table({title, columns, rows}) {
  /** @type {(tag: "th" | "td", cells: string[]) => HTMLElement} */
  const line = (tag, cells) => h("tr", {}, ...cells.map((cell) => h(tag, {}, cell)))
  const body = h("tbody", {}, ...rows.map((cells) => line("td", cells)))
  return h(
    "div",
    {class: "scroll", tabindex: 0, role: "group", "aria-label": title},
    h("table", {}, h("thead", {}, line("th", columns)), body),
  )
}

/**
 * @param {Card} first What the card shows first. Later charts must have its `figureKey`.
 * @param {string | undefined} editable The name of a layer whose points can be dragged.
 * @param {object} board
 * @param {Theme} board.theme
 * @param {(message: BoardMessage) => void} board.post
 * @param {boolean} board.connected Whether there is a Python half to write a CSV.
 * @param {() => string} board.frameLabel
 * @param {() => void} board.onZoom
 * @param {() => boolean} board.draggable Whether lines with a handle can be dragged now.
 * @param {(held: Held | null) => void} board.hold
 */
export function createCard(first, editable, {theme, post, connected, frameLabel, onZoom, draggable, hold}) {
  const title = h("h3")
  const legend = h("div", {class: "legend"})
  const caption = h("figcaption")
  const body = h("div", {class: "body"})
  const reading = h("output", {class: "reading", "aria-live": "off"})
  const [reset, remove] = ["Reset zoom", "Delete point"].map((label) => h("button", {hidden: true}, label))
  const action = h("div", {class: "action"}, remove, reset)
  /** @param {ReturnType<typeof zoomableFigure>} plot */
  const withPoints = (plot) =>
    editable ? {...plot, show: editablePoints(body, plot.figure, plot.show, editable, remove, post, hold)} : plot
  /** @type {{figure?: Figure, show?: Show, zoom?: Zoom}} */
  const {figure, show, zoom} = !("layers" in first) ? {} : withPoints(zoomableFigure(body, first, theme, reset, onZoom))
  const coordinates = figure && coordinateReadout(body, figure)
  const lines = figure && draggableLines(body, figure, draggable, post, hold)
  let indexOnBoard = 0
  // The button hides once it has done its work, and would take the focus with it.
  action.addEventListener("click", async () => (await figure?.view)?.canvas_view.events_el.focus())

  const name = () => [title.textContent, figure?.animated && frameLabel()].filter(Boolean).join(", ")
  /** @param {string} extension */
  const filename = (extension) => `${slug(name())}.${extension}`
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
    connected &&
      entry("Numbers as CSV", () => post({card: indexOnBoard, frame: figure?.frame, filename: filename("csv")})),
  )
  const header = h(
    "header",
    {},
    h("div", {}, title, reading, legend, h("mark", {}, "Preview")),
    entries.hasChildNodes() && dropDown(summary, entries),
    action,
  )
  const element = h("figure", {class: "card"}, header, body, caption)

  /** @type {(readings: string[], frame: number) => void} */
  const read = (readings, frame) => {
    // Until the next ones come, the last keep their room, so that the plot stays where it is.
    reading.style.visibility = readings.length ? "" : "hidden"
    if (readings.length) setChildren(reading, readings[Math.min(frame, readings.length - 1)])
  }

  return {
    element,
    figure,
    zoom,
    /** Names the card in a link. */
    key: () => slug(title.textContent),
    /**
     * Everything but the plot.
     * @param {Card} spec
     * @param {number} index
     */
    update(spec, index) {
      indexOnBoard = index
      element.classList.remove("previewed", "stale")
      element.classList.toggle("table", "rows" in spec)
      element.classList.toggle("square", "equal" in spec && spec.equal)
      element.classList.toggle("tall", "x" in spec && spec.x.panels.length > 0)
      element.classList.toggle("leading", spec.leading)
      element.classList.toggle("waiting", spec.waiting)
      summary.ariaLabel = `Save ${spec.title}`
      if (title.textContent !== spec.title) reading.replaceChildren()
      setChildren(title, spec.title)
      setChildren(caption, spec.caption)
      if ("layers" in spec) setChildren(legend, ...legendEntries(spec.layers, theme.scales))
      else setChildren(body, table(spec))
    },
    /**
     * A card that has no part in the preview fades.
     * @param {Card[]} specs
     * @param {ArrayBuffer} numbers
     */
    preview(specs, numbers) {
      const own = specs.find((spec) => "layers" in spec && figure?.suits(spec))
      element.classList.toggle("previewed", Boolean(own))
      element.classList.toggle("stale", !own)
      if (!own || !("layers" in own)) return
      figure?.preview(own, numbers)
      read(own.readings, 0)
    },

    /** @param {number} frame */
    showFrame(frame) {
      figure?.showFrame(frame)
      read(figure?.chart?.readings ?? [], frame)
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
      figure.endPreview()
      show(spec, numbers, frame)
      read(spec.readings, frame)
      if (figure.chart !== before) {
        coordinates?.replaceChildren()
        lines?.settle()
      }
      // Bokeh makes this element a stop for the Tab key.
      const {events_el} = (await figure.view).canvas_view
      events_el.role = "img"
      events_el.ariaLabel = [`Plot: ${spec.title}`, spec.y.label && `${spec.y.label} against ${spec.x.label}`]
        .filter(Boolean)
        .join(". ")
    },
  }
}
