// How much room each card gets. board.css turns it into a grid, or on a narrow screen into one column.
/** @import {Scene} from "./types/scene.ts" */

const COLUMNS = 6

/**
 * Spans for cards that go `most` to a row. Those of a last row that is not full share it.
 * @param {number} count
 * @param {number} most
 */
const inRows = (count, most) =>
  Array.from({length: count}, (_, index) => COLUMNS / Math.min(most, count - most * Math.floor(index / most)))

/**
 * The name of the grid, and the number of its columns that each card spans.
 * @param {Scene} scene
 * @param {boolean} beside Whether controls stand beside the first card.
 * @returns {{layout: string, spans: number[]}}
 */
export function arrange({cards, main, layout}, beside) {
  const [first, count] = [cards[0], cards.length]
  const chart = first && "layers" in first ? first : undefined
  const square = chart && (chart.equal || chart.x.panels.length > 0 || chart.y.label === "State y")
  if (beside) {
    const spans = cards.map((_, index) => (index < 2 || index % 2 === Number(Boolean(square)) ? 1 : 2))
    return {layout: square ? "aside left" : "aside", spans}
  }
  if (square && count > 1 && (main || chart.x.panels.length > 0)) {
    return {layout: "left", spans: [4, ...inRows(Math.min(count - 1, 2), 2).fill(2), ...inRows(count - 3, 3)]}
  }
  if (main && count > 1) {
    return {layout: "top", spans: count < 5 ? [6, ...inRows(count - 1, 3)] : [4, 2, ...inRows(count - 2, 3)]}
  }
  if (layout === "rows") return {layout: "even", spans: inRows(count, count === 4 ? 2 : 3)}
  if (count > 4 && !layout && !cards.some(({wide}) => wide)) return {layout: "even", spans: inRows(count, 3).reverse()}
  let column = 0
  const spans = cards.map(({wide}, index) => {
    const whole = wide || (column === 0 && (cards[index + 1]?.wide ?? true))
    column = whole ? 0 : 1 - column
    return whole ? COLUMNS : COLUMNS / 2
  })
  return {layout: layout || "even", spans}
}
