// A table of numbers. It sends each edit alone, so that none is lost while others are on their way.
import {labelled, textBox} from "./boxes.js"
import {h} from "./dom.js"

/** @import {Builder} from "./types/items.ts" */

/** @type {Builder<"rows">} */
export function rows(item, send) {
  const body = h("tbody")
  /** @type {ReturnType<typeof textBox>[][]} */
  const boxes = []
  /** @type {ReturnType<typeof textBox> | undefined} */
  let lastEdited

  const addRow = () => {
    /** @type {ReturnType<typeof textBox>[]} */
    const cells = item.columns.map((_, column) =>
      textBox({}, (text) => {
        lastEdited = cells[column]
        send({row: boxes.indexOf(cells), column, text})
      }),
    )
    // The row goes at once, so that the next edit counts the rows as Python will.
    const onclick = () => {
      const row = boxes.indexOf(cells)
      const hadFocus = remove.matches(":focus")
      boxes.splice(row, 1)
      body.deleteRow(row)
      lastEdited = undefined
      if (hadFocus) (body.rows[row] ?? body.rows[row - 1])?.querySelector("button")?.focus()
      send({row}) // without a column, this deletes it
    }
    const remove = h("button", {onclick}, "×")
    boxes.push(cells)
    body.append(h("tr", {}, ...cells.map(({input}) => h("td", {}, input)), h("td", {}, remove)))
  }

  /** @param {typeof item} item */
  const follow = ({value, refused, columns}) => {
    while (boxes.length > value.length) {
      boxes.pop()
      body.deleteRow(-1)
    }
    while (boxes.length < value.length) addRow()
    for (const [row, cells] of boxes.entries()) {
      body.rows[row].querySelector("button")?.setAttribute("aria-label", `Delete row ${row + 1}`)
      for (const [column, box] of cells.entries()) {
        const bad = refused && box === lastEdited
        Object.assign(box.input, {ariaLabel: `${columns[column]} ${row + 1}`, ariaInvalid: String(bad)})
        box.show(value[row][column], bad)
      }
    }
  }

  const head = h("thead", {}, h("tr", {}, ...item.columns.map((name) => h("th", {}, name)), h("td")))
  return labelled(item, [h("table", {}, head, body)], follow)
}
