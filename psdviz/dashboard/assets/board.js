// Lays the cards out, and keeps those that the next scene can use.

const FADE_AFTER = 350 // milliseconds, so that quick updates do not flicker

function unseal(content) {
  const end = new Uint8Array(content).indexOf(0)
  return {spec: JSON.parse(new TextDecoder().decode(content.slice(0, end))), numbers: content.slice(end + 1)}
}

// A card that would stand alone in its row fills it.
function widths(specs) {
  let column = 0
  return specs.map((spec, index) => {
    const wide = spec.wide || (column === 0 && (specs[index + 1]?.wide ?? true))
    column = wide ? 0 : 1 - column
    return wide
  })
}

export function render({model, view, el}) {
  let cards = new Map(), fading
  const post = connect(model, view), grid = h("div", {class: "cards"})
  const controls = player(model, (frame) => cards.forEach(({figure}) => figure?.showFrame(frame)), post)
  const board = {theme: model.esm_constants, post, frameLabel: controls.label}
  const discard = (kept) => cards.forEach(({figure}, key) => kept.has(key) || figure?.remove())

  const draw = async () => {
    const {spec, numbers} = unseal(model.content), wide = widths(spec.cards)
    const editable = ({layers}) => layers?.find(({name}) => name && name === spec.editable)?.name
    const look = (entry) => entry.layers && [outline(entry), editable(entry)]
    const next = carriedOver(cards, spec.cards, (entry) => [look(entry)], (entry) => card(entry, editable(entry), board))
    discard(next)
    cards = next
    const shown = [...cards.values()], elements = shown.map(({element}) => element)
    grid.dataset.cards = spec.cards.some((entry) => entry.wide) ? "" : shown.length
    shown.forEach(({update}, index) => update(spec.cards[index], index, wide[index]))
    if (elements.length !== grid.children.length || elements.some((element, index) => element !== grid.children[index])) {
      grid.replaceChildren(...elements)
    }
    const frame = controls.update(spec)
    await Promise.all(shown.map(({plot}, index) => plot(spec.cards[index], numbers, frame)))
    grid.dataset.scene = Math.max(spec.count, grid.dataset.scene ?? 0)
  }
  const flag = () => {
    grid.classList.toggle("busy", model.busy)
    if (grid.classList.contains("dimmed") === model.dimmed) return
    grid.classList.toggle("dimmed")
    // With a delay in CSS, the browser would give the plots a layer of their own and paint them all at once.
    clearTimeout(fading)
    if (model.dimmed) fading = setTimeout(() => grid.classList.add("faded"), FADE_AFTER)
    else grid.classList.remove("faded")
  }
  model.on(["dimmed", "busy"], flag)
  model.on("content", draw)
  model.on("remove", () => discard(new Map()))
  el.append(controls.element, grid)
  flag()
  draw()
}
