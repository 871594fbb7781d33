// Building a plot or a renderer is slow, so those of one scene are kept for the next.

/**
 * One value for each item, in order: the one that had the item's key `before`, or else a new one.
 * @template Item, Value
 * @param {Map<string, Value>} before
 * @param {Item[]} items
 * @param {(item: Item) => unknown[]} keyOf Items with equal keys are matched in order.
 * @param {(item: Item) => Value} create
 * @returns {Map<string, Value>}
 */
export function reuseByKey(before, items, keyOf, create) {
  const after = new Map()
  for (const item of items) {
    let key = JSON.stringify(keyOf(item))
    while (after.has(key)) key += "+"
    after.set(key, before.get(key) ?? create(item))
  }
  return after
}
