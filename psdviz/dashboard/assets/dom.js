// Helpers for the form and the board. Strings become text nodes, so users' text is never read as HTML.

function h(tag, attributes = {}, ...children) {
  const svg = ["svg", "path", "rect"].includes(tag)
  const element = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag)
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value
    else if (value != null && value !== false) element.setAttribute(name, value)
  }
  element.append(...children.filter((child) => child != null && child !== false && child !== ""))
  return element
}

// Leaves alone what is already right: the browser would lay it out and paint it again.
function refill(element, ...children) {
  const fresh = h("div", {}, ...children)
  if (fresh.innerHTML !== element.innerHTML) element.replaceChildren(...fresh.childNodes)
}

let lastId = 0
const newId = () => `control-${++lastId}`

function fillTrack(range) {
  range.style.setProperty("--filled", `${(100 * (range.value - range.min)) / (range.max - range.min || 1)}%`)
}

// A drop-down that closes on a choice, on Escape, or when the focus leaves it.
function dropDown(summary, list) {
  const menu = h("details", {class: "menu"}, summary, list)
  const close = () => { summary.focus(); menu.open = false }
  menu.onkeydown = (event) => { if (event.key === "Escape") close() }
  list.onclick = close
  list.onmousedown = (event) => event.preventDefault()
  menu.addEventListener("focusout", (event) => { if (!menu.contains(event.relatedTarget)) menu.open = false })
  return menu
}

function save(filename, blob) {
  const href = URL.createObjectURL(blob)
  h("a", {href, download: filename}).click()
  setTimeout(() => URL.revokeObjectURL(href), 60000)
}

// The clipboard API exists only on localhost and HTTPS, and a class is often served over plain HTTP.
async function copy(text, button) {
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(text)
  } else {
    const area = h("textarea", {style: "position: fixed; opacity: 0"}, text)
    button.after(area)
    area.select()
    document.execCommand("copy")
    area.remove()
  }
  button.dataset.label ??= button.textContent
  button.textContent = "Copied"
  setTimeout(() => { button.textContent = button.dataset.label }, 1500)
}

// Returns the function that sends a message to Python.
function connect(model, view, handlers = {}) {
  const download = ({filename, data}) => {
    const text = atob(data), bytes = new Uint8Array(text.length)
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i)
    save(filename, new Blob([bytes]))
  }
  // Or JupyterLab would take keys typed here as its own commands.
  view.root.el.setAttribute("data-lm-suppress-shortcuts", "true")
  view.el.onkeydown = (event) => event.stopPropagation()
  // Panel keeps the listeners of earlier renders.
  model.off("msg:custom", view.listener)
  view.listener = (text) => {
    const message = JSON.parse(text)
    ;({download, ...handlers})[message.kind](message)
  }
  model.on("msg:custom", view.listener)
  return (message) => {
    // BokehJS counts models that came in a patch as its own, and would send them all back with this message.
    view.model.document.create_json_patch([])
    model.send_msg(JSON.stringify(message))
  }
}
