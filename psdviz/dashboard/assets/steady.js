// Keeps the user's place while a form changes: the keyboard's focus, and the controls under the pointer.

/** @type {{key: string, element: Element} | undefined} The control that last had the focus, in any form. */
let lastFocus

/** @param {HTMLElement} root */
function focusedIn(root) {
  const tree = root.getRootNode()
  return tree instanceof ShadowRoot ? tree.activeElement : null
}

/** @param {Element | null} element */
const keyOf = (element) => element?.closest("[data-key]")?.getAttribute("data-key")

/**
 * @param {HTMLElement} root
 * @param {string} key
 * @param {Element} former
 */
function focusSuccessor(root, key, former) {
  const type = former.getAttribute("type")
  const control = root.querySelector(`[data-key="${CSS.escape(key)}"]`)
  const alike = control?.querySelectorAll(type === "radio" ? ":checked" : type ? `[type="${type}"]` : former.localName)
  const successor = [...(alike ?? [])].at(-1)
  if (successor instanceof HTMLElement) successor.focus()
}

/**
 * A control whose range or options change is built anew, and must get the keyboard back.
 * @param {HTMLElement} root
 * @param {() => void} change
 */
export function keepingFocus(root, change) {
  const focused = focusedIn(root)
  const key = keyOf(focused)
  change()
  if (key && focused && focused !== focusedIn(root)) focusSuccessor(root, key, focused)
}

/**
 * Each lesson and each lab has forms of its own, so the focus must pass from one that has left the page.
 * @param {HTMLElement} root
 * @returns {() => void} Call it once the form is in the page.
 */
export function inheritingFocus(root) {
  root.addEventListener("focusin", ({target}) => {
    const key = target instanceof Element && keyOf(target)
    lastFocus = key ? {key, element: target} : undefined
  })
  return () => {
    const dropped = document.activeElement === document.body
    if (dropped && lastFocus && !lastFocus.element.isConnected) focusSuccessor(root, lastFocus.key, lastFocus.element)
  }
}

/**
 * The section in use stays where it is. Those above it keep their room, and their growth is scrolled away.
 * @param {HTMLElement} root
 * @param {() => void} change
 */
export function keepingPlace(root, change) {
  const used = focusedIn(root)?.closest(".section")
  const lists = [...root.querySelectorAll(".section > .items")].filter((list) => list instanceof HTMLElement)
  const index = lists.findIndex((list) => list.parentElement === used)
  const above = lists.slice(0, Math.max(index, 0)).map((list) => list.checkVisibility() && list.offsetHeight)
  const top = used?.getBoundingClientRect().top ?? 0
  for (const [place, list] of lists.entries()) list.style.minHeight = above[place] ? `${above[place]}px` : ""
  change()
  if (used?.isConnected && above.length) root.scrollTop += used.getBoundingClientRect().top - top
}
