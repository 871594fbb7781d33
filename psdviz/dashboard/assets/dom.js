// Helpers for the form and the board. Strings become text nodes, so users' text is never read as HTML.

/**
 * @typedef {Node | string | false | null | undefined} Child Those that are empty are left out.
 * @typedef {Record<string, string | number | boolean | null | undefined | EventListener>} Attributes
 *   A function is an event's handler, as in `onclick`. False, null and undefined are left out.
 */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function populate(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value)
    else if (value != null && value !== false) element.setAttribute(name, String(value))
  }
  for (const child of children) if (child) element.append(child)
  return element
}

/**
 * An HTML element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return populate(document.createElement(tag), attributes, children)
}

/**
 * An SVG element.
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return populate(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children)
}

/**
 * Replaces the children only if they differ: the browser would lay them out and paint them again.
 * @param {Element} element
 * @param {Child[]} children
 */
export function setChildren(element, ...children) {
  const fresh = h("div", {}, ...children)
  if (fresh.innerHTML !== element.innerHTML) element.replaceChildren(...fresh.childNodes)
}

const SCREEN_MARGIN = 8 // pixels

let lastId = 0
export const newId = () => `control-${++lastId}`

/**
 * Colours a slider's track up to its handle.
 * @param {HTMLInputElement} range
 */
export function fillTrack(range) {
  const [value, min, max] = [range.value, range.min, range.max].map(Number)
  range.style.setProperty("--filled", `${(100 * (value - min)) / (max - min || 1)}%`)
}

/**
 * A finger that lands on a slider moves its handle, even if it then scrolls the page. Take that back.
 * @param {HTMLInputElement} range It must not have its own listeners yet.
 * @param {() => void} restore Puts the handle where it was.
 */
export function ignoreScrolls(range, restore) {
  let scrolled = false
  for (const type of ["pointerdown", "pointercancel", "keydown"]) {
    range.addEventListener(type, () => {
      scrolled = type === "pointercancel"
      if (scrolled) restore()
    })
  }
  for (const type of ["input", "change"]) {
    range.addEventListener(type, (event) => {
      if (!scrolled) return
      event.stopImmediatePropagation()
      restore()
      scrolled = type !== "change"
    })
  }
}

/**
 * A drop-down that closes on a choice, on Escape, or when the focus leaves it.
 * @param {HTMLElement} summary
 * @param {HTMLElement} list
 */
export function dropDown(summary, list) {
  const menu = h("details", {class: "menu"}, summary, list)
  const close = () => {
    summary.focus()
    menu.open = false
  }
  menu.onkeydown = (event) => {
    if (event.key === "Escape") close()
  }
  // The list hangs from the menu's right edge, unless the screen ends first.
  menu.ontoggle = () => {
    list.style.translate = ""
    if (menu.open) list.style.translate = `${Math.max(0, SCREEN_MARGIN - list.getBoundingClientRect().left)}px`
  }
  list.onclick = close
  list.onmousedown = (event) => event.preventDefault()
  menu.addEventListener("focusout", ({relatedTarget}) => {
    if (!(relatedTarget instanceof Node && menu.contains(relatedTarget))) menu.open = false
  })
  return menu
}

/**
 * @param {string} filename
 * @param {Blob} blob
 */
export function saveFile(filename, blob) {
  const href = URL.createObjectURL(blob)
  h("a", {href, download: filename}).click()
  setTimeout(() => URL.revokeObjectURL(href), 60000)
}

/**
 * @param {string} text
 * @param {HTMLElement} button It reads "Copied" for a moment.
 */
export async function copyToClipboard(text, button) {
  // The clipboard API exists only on localhost and HTTPS, and a class is often served over plain HTTP.
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(text)
  } else {
    const area = h("textarea", {style: "position: fixed; opacity: 0"}, text)
    button.after(area)
    area.select()
    document.execCommand("copy")
    area.remove()
  }
  const label = button.dataset.label ?? button.textContent
  button.dataset.label = label
  button.textContent = "Copied"
  setTimeout(() => {
    button.textContent = label
  }, 1500)
}
