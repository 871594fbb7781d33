// Keeps the form's elements in step with its spec. An element that stays keeps its focus and its state.

const CHANGING = ["value", "error", "refused", "children", "folded", "level", "headline", "detail", "facts", "progress", "text"]

function shape(item) {
  const changing = item.kind === "button" ? [...CHANGING, "style"] : CHANGING
  return JSON.stringify(Object.entries(item).filter(([name]) => !changing.includes(name)))
}

function reconcile(list, items, post) {
  const before = list.parts ?? new Map()
  list.parts = new Map()
  const build = (item) => BUILDERS[item.kind](item, (value) => post({key: item.key, value}), post)
  const parts = items.map((item) => {
    const part = before.get(shape(item)) ?? build(item)
    list.parts.set(shape(item), part)
    return part
  })
  const elements = parts.map((part) => part.element)
  for (const element of [...list.children]) if (!elements.includes(element)) element.remove()
  parts.forEach((part, index) => {
    if (list.children[index] !== part.element) list.insertBefore(part.element, list.children[index] ?? null)
    part.update?.(items[index])
    if (part.list) reconcile(part.list, items[index].children, post)
  })
}

function showScript(parent, text) {
  const dialog = h("dialog", {"aria-label": "Python script", onclose: () => dialog.remove()},
    h("h2", {}, "This view as a Python script"),
    h("pre", {tabindex: 0}, text),
    h("footer", {},
      h("button", {autofocus: true, onclick: (event) => copy(text, event.currentTarget)}, "Copy"),
      h("button", {onclick: () => save("psdviz_view.py", new Blob([text]))}, "Save as .py"),
      h("button", {onclick: () => dialog.close()}, "Close")))
  parent.append(dialog)
  dialog.showModal()
}

export function render({model, view, el}) {
  const root = h("div", {class: "items root"})
  const post = connect(model, view, {script: ({text}) => showScript(el, text)})
  const draw = () => {
    // A control whose range or options changed is built anew, and must get the keyboard back.
    const focused = root.getRootNode().activeElement, key = focused?.closest("[data-key]")?.dataset.key
    reconcile(root, JSON.parse(model.spec), post)
    if (key && !focused.isConnected) {
      const control = root.querySelector(`[data-key="${CSS.escape(key)}"]`)
      control?.querySelector(focused.type === "radio" ? ":checked" : `[type="${focused.type}"], select, button`)?.focus()
    }
  }
  model.on("spec", draw)
  draw()
  return root
}
