// A table of numbers. It sends each edit alone, so that none is lost while others are on their way.
import {labelled, textBox} from "./boxes.js"
import {h} from "./dom.js"

/** @import {Builder} from "./types/items.ts" */

/** @type {Builder<"rows">} */
export function rows(item, _, {post}) {
  const body = h("tbody")
  /** @type {ReturnType<typeof textBox>[][]} */
  const boxes = []
  let latest = item
  let unanswered = 0
  /** @type {ReturnType<typeof textBox> | undefined} */
  let lastEdited

  /** @param {{row: number, column?: number, text?: string}} value Without a column, the row is deleted. */
  const edit = async (value) => {
    unanswered++
    await post({key: item.key, value})
    unanswered--
    follow()
  }

  const addRow = () => {
    /** @type {ReturnType<typeof textBox>[]} */
    const cells = item.columns.map((_, column) =>
      textBox({}, (text) => {
        lastEdited = cells[column]
        edit({row: boxes.indexOf(cells), column, text})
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
      edit({row})
    }
    const remove = h("button", {onclick}, "×")
    boxes.push(cells)
    body.append(h("tr", {}, ...cells.map(({input}) => h("td", {}, input)), h("td", {}, remove)))
  }

  const follow = () => {
    if (unanswered) return // Python's table lacks some edits yet
    const {value, refused} = latest
    while (boxes.length > value.length) {
      boxes.pop()
      body.deleteRow(-1)
    }
    while (boxes.length < value.length) addRow()
    for (const [row, cells] of boxes.entries()) {
      body.rows[row].querySelector("button")?.setAttribute("aria-label", `Delete row ${row + 1}`)
      for (const [column, box] of cells.entries()) {
        const bad = refused && box === lastEdited
        Object.assign(box.input, {ariaLabel: `${item.columns[column]} ${row + 1}`, ariaInvalid: String(bad)})
        box.show(value[row][column], bad)
      }
    }
  }

  const head = h("thead", {}, h("tr", {}, ...item.columns.map((name) => h("th", {}, name)), h("td")))
  return labelled(item, [h("table", {}, head, body)], (item) => {
    latest = item
    follow()
  })
}
