// One builder for each kind of item in form.py.

import {followHistory} from "./address.js"
import {labelled, shortNumber, textBox} from "./boxes.js"
import {copyToClipboard, dropDown, fillTrack, h, ignoreScrolls, newId, svg} from "./dom.js"
import {rows} from "./rows.js"
import {pieces} from "./upload.js"

/** @import {Builder, Builders} from "./types/items.ts" */

const SLIDER_STEPS = 200

/** @type {Builder<"slider">} */
function slider(item, send, {hold, signal}) {
  const {low, high, log, step, twin} = item
  const steps = step && !log ? Math.round((high - low) / step) : SLIDER_STEPS
  const range = h("input", {type: "range", min: 0, max: steps})
  const box = textBox({"aria-label": `${item.label}, exact value`, placeholder: "auto"}, send)
  const secondReading = h("span", {class: "twin"})

  /** @param {number} value */
  const fraction = (value) => (log ? Math.log(value / low) / Math.log(high / low) : (value - low) / (high - low))
  const valueAtHandle = () => {
    const index = range.valueAsNumber
    if (log) {
      const value = Number((low * (high / low) ** (index / steps)).toPrecision(step ? 3 : 2))
      return step ? Math.round(value) : value
    }
    const unit = step || 10 ** Math.floor(Math.log10((high - low) / steps))
    return Number((Math.round((low + ((high - low) * index) / steps) / unit) * unit).toPrecision(12))
  }
  /** @param {number | null} value */
  const show = (value, refused = false) => {
    box.show(value, refused)
    if (twin) secondReading.textContent = `${twin.label} ${shortNumber(twin.factor * (value ?? 0))}`
    range.ariaValueText = shortNumber(value) || "automatic"
    fillTrack(range)
  }
  let latest = item
  const follow = () => {
    const {value, refused} = latest
    // Neighbouring steps can round to one value, and the arrow keys must get past them.
    if (valueAtHandle() !== value) range.value = String(value == null ? steps / 2 : steps * fraction(value))
    show(value, refused)
  }
  ignoreScrolls(range, follow)
  // While a pointer or a key is down, the plots preview the value. It is sent when that lifts.
  /** @type {{moved: boolean, listening: AbortController} | null} */
  let grip = null
  /** @param {Event} event */
  const letGo = ({type}) => {
    if (!grip) return
    const {moved, listening} = grip
    grip = null
    listening.abort()
    if (moved && type !== "pointercancel") send(valueAtHandle())
    hold(null)
  }
  /** @param {string[]} endings On the window, which hears them even if the slider is built anew meanwhile. */
  const take = (...endings) => {
    grip ??= {moved: false, listening: new AbortController()}
    const until = {signal: AbortSignal.any([grip.listening.signal, signal]), capture: true}
    for (const type of endings) window.addEventListener(type, letGo, until)
    window.addEventListener("blur", letGo, {...until, capture: false})
  }
  range.onpointerdown = () => take("pointerup", "pointercancel")
  range.onkeydown = () => take("keyup")
  range.oninput = () => {
    const value = valueAtHandle()
    show(value)
    if (!grip) return send(value) // as from a screen reader
    grip.moved = true
    hold({key: item.key, value})
  }

  const marks = Object.entries(item.marks ?? {}).filter(([, value]) => value >= low && value <= high)
  const ticks = marks.flatMap(([name, value]) => {
    const style = `--at: ${100 * fraction(value)}%`
    const title = `Set to ${shortNumber(value)}`
    return [h("i", {style}), h("button", {style, title, onclick: () => send(value)}, name)]
  })
  /** @type {HTMLElement[]} */
  const inputs = [box.input, range]
  if (twin) inputs.unshift(secondReading)
  if (ticks.length) inputs.push(h("div", {class: "marks"}, ...ticks))
  return labelled(item, inputs, (item) => {
    latest = item
    if (!grip?.moved) follow()
  })
}

/** @type {Builder<"choice">} */
function choice(item, send) {
  if (item.style === "menu") {
    const select = h("select", {"aria-label": item.bare && item.label})
    for (const [index, option] of item.options.entries()) {
      const group = item.groups?.[index]
      if (group && group !== item.groups?.[index - 1]) select.append(h("optgroup", {label: group}))
      const list = (group && select.lastElementChild) || select
      list.append(h("option", {}, option))
    }
    select.onchange = () => send(select.selectedIndex)
    return labelled(item, [select], ({value}) => {
      select.selectedIndex = value
    })
  }
  const name = newId()
  const radios = item.options.map((_, index) => h("input", {type: "radio", name, onchange: () => send(index)}))
  const labels = radios.map((radio, index) => h("label", {title: item.hints?.[index]}, radio, item.options[index]))
  const group = h("div", {class: item.style, role: "radiogroup", "aria-label": item.label}, ...labels)
  return labelled(item, [group], ({value}) => {
    for (const [index, radio] of radios.entries()) radio.checked = index === value
  })
}

/** @type {Builder<"upload">} */
function upload(item, _, {post}) {
  const input = h("input", {type: "file", accept: item.accept})
  const progress = h("p", {class: "note hint"})
  input.onclick = () => {
    input.value = ""
  } // so that a corrected file of the same name counts as a change
  /** @type {File | undefined} */
  let latest
  input.onchange = async () => {
    const file = input.files?.[0]
    if (!file) return
    latest = file
    try {
      for await (const [piece, sent] of pieces(file, item.max_bytes)) {
        if (file !== latest) return
        progress.textContent = sent ? `Uploading, ${Math.round(100 * sent)}%` : ""
        // In a notebook, Panel joins the messages that wait into one, which would be too large.
        await post({key: item.key, ...piece})
      }
      progress.textContent = ""
    } catch {
      progress.textContent = `The browser could not read ${file.name}. Choose it again.`
    }
  }
  // The browser forgets the file's name whenever the input is built anew.
  const name = h("p", {class: "note hint"})
  let used = item.value
  return labelled(item, [input, progress, name], ({value}) => {
    if (value !== used && value !== latest?.name) input.value = "" // as after Back
    used = value
    name.textContent = value && !input.value ? `Using ${value}` : ""
  })
}

/** @type {Builder<"status">} */
function status(_, send) {
  const headline = h("b")
  const detail = h("span")
  const facts = h("p", {class: "facts", hidden: true})
  const unfold = h("button", {class: "quiet", "aria-expanded": "false"}, "Details")
  const showFacts = () => {
    unfold.hidden = !facts.textContent
    facts.hidden = unfold.hidden || unfold.ariaExpanded === "false"
  }
  unfold.onclick = () => {
    unfold.ariaExpanded = String(facts.hidden)
    element.style.minHeight = ""
    showFacts()
  }
  const bar = h("div", {class: "bar"})
  const stop = h("button", {class: "stop", onclick: () => send()})
  const element = h("div", {class: "status"}, h("p", {role: "status"}, headline, detail), stop, unfold, facts, bar)
  return {
    element,
    update(item) {
      const busy = item.progress != null
      const stopped = item.headline === "Stopped"
      // A long verdict that gives way to "Working" would move the plots up, and down again.
      if (busy || item.level === "info") element.style.minHeight ||= `${element.getBoundingClientRect().height}px`
      else element.style.minHeight = ""
      Object.assign(element.dataset, {level: item.level, busy})
      headline.textContent = `${item.headline}. `
      detail.textContent = item.detail
      facts.textContent = item.facts
      showFacts()
      stop.disabled = !busy && !stopped
      stop.textContent = stopped ? "Resume" : "Stop"
      bar.hidden = !busy
      bar.style.width = `${Math.max(3, 100 * (item.progress ?? 0))}%`
    },
  }
}

/** @type {Builders} */
export const BUILDERS = {
  slider,
  choice,
  rows,
  upload,
  status,
  section(item) {
    const list = h("div", {class: "items"})
    const element = h("details", {class: "section"}, h("summary", {}, item.label), list)
    if (item.leading) requestAnimationFrame(() => element.parentElement?.scrollTo({top: 0}))
    let wasFolded = true
    return {
      element,
      list,
      update({folded}) {
        if (wasFolded && !folded) element.open = true
        wasFolded = folded
      },
    }
  },
  row(item) {
    const list = h("div", {class: "row", style: item.widths && `grid-template-columns: ${item.widths}`})
    return {element: list, list}
  },
  menu(item) {
    const list = h("div")
    return {element: dropDown(h("summary", {}, item.label), list), list}
  },
  text(item, send) {
    const box = textBox({placeholder: item.placeholder, class: item.style, "aria-label": item.bare && item.label}, send)
    return labelled(item, [box.input], ({value, refused}) => box.show(value, refused))
  },
  lines(item, send) {
    const box = textBox({wrap: "off"}, send, "textarea")
    // Enter starts a new line, so the text is sent when the box is left.
    const apply = h("button", {title: "Or press Ctrl+Enter.", onclick: () => box.input.blur()}, "Apply")
    box.input.onkeydown = ({key, ctrlKey, metaKey}) => {
      if (key === "Enter" && (ctrlKey || metaKey)) apply.focus()
    }
    return labelled(item, [box.input, apply], ({value, refused}) => {
      box.show(value, refused)
      box.input.setAttribute("rows", String(Math.min(value.split("\n").length + 1, 11)))
    })
  },
  switch(item, send) {
    const box = h("input", {type: "checkbox", role: "switch"})
    box.onchange = () => send(box.checked)
    return labelled(item, [box], ({value}) => {
      box.checked = value
    })
  },
  button(item, send) {
    const button = h("button", {title: item.help || null, onclick: () => send()}, item.label)
    /** @type {typeof item} */
    const unlabelled = {...item, label: "", help: ""}
    return labelled(unlabelled, [button], ({style}) => {
      button.className = style
    })
  },
  note(item) {
    const element = h("p", {class: `note ${item.style}`}, item.text)
    // The outcome of a try that was just pressed may lie below the edge of a phone's drawer.
    const pressed = () => element.previousElementSibling?.matches(":focus-within, :hover")
    if (item.style === "outcome") requestAnimationFrame(() => pressed() && element.scrollIntoView({block: "nearest"}))
    return {element}
  },
  message: (item) => labelled(item, [], () => {}),
  notice(_, send) {
    const text = h("p", {role: "alert"})
    const element = h("div", {class: "notice"}, text, h("button", {onclick: () => send()}, "Dismiss"))
    return {
      element,
      update(item) {
        text.textContent = item.text
      },
    }
  },
  brand() {
    const d = "M4 24C8 24 8 8 12 8s3 11 6 11 2-5 4-5 2 10 6 10"
    const curve = svg("path", {d, fill: "none", stroke: "white", "stroke-width": 2.6, "stroke-linecap": "round"})
    const square = svg("rect", {width: 32, height: 32, rx: 7, fill: "#0072B2"})
    const logo = svg("svg", {viewBox: "0 0 32 32", width: 26, "aria-hidden": "true"}, square, curve)
    return {element: h("div", {class: "brand"}, logo, "psdviz")}
  },
  link({key}, send, {post, signal}) {
    const element = h("button", {title: "The link reproduces what is on screen."}, "Copy link")
    element.onclick = async () => {
      const address = location.href
      copyToClipboard(address, element)
      // The click may have stopped the player, whose frame reaches the address only by way of Python.
      await post({key, value: {copied: true}})
      if (location.href !== address) copyToClipboard(location.href, element)
    }
    const writeAddress = followHistory(send, signal)
    return {element, update: ({step, value}) => writeAddress(step, value)}
  },
}
