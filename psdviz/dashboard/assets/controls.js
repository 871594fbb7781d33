// One builder for each kind of item in form.py. Each returns {element, update(item)}, and a `list` if it has children.

const SLIDER_STEPS = 200
const UPLOAD_PIECE = 3e6 // bytes: as base64, still under Jupyter's limit on a message

function shortNumber(value) {
  if (value == null) return ""
  const size = Math.abs(value)
  if (Number.isInteger(value) && size < 1e7) return String(value)
  const rounded = Number(value.toPrecision(5))
  return size < 1e-3 || size >= 1e7 ? rounded.toExponential().replace("e+", "e") : String(rounded)
}

// A label, the inputs, the help text and a place for an error. The label names the last input that has no name.
function labelled(item, inputs, update) {
  const id = newId(), error = h("div", {class: "error", role: "alert"})
  const main = inputs.findLast((input) => input.matches("input, select") && !input.ariaLabel)
  if (main) Object.assign(main, {id}).setAttribute("aria-describedby", `${id}-help`)
  const label = item.label && !item.bare && item.style !== "tabs" &&
    h(main ? "label" : "span", {class: item.help ? "label helped" : "label", for: main && id}, item.label)
  const help = item.help && h("div", {class: "help", role: "tooltip", id: `${id}-help`}, item.help)
  const element = h("div", {class: `control ${item.kind}`, "data-key": item.key, title: !label && item.help}, label, ...inputs, help, error)
  return {element, update(item) {
    if (item.error && error.textContent !== item.error) {
      element.closest("details")?.setAttribute("open", "")
      requestAnimationFrame(() => error.scrollIntoView({block: "nearest"}))
    }
    error.textContent = item.error
    element.querySelector("[type=text]")?.setAttribute("aria-invalid", Boolean(item.error))
    update(item)
  }}
}

// A box that never loses what the user is typing, or what was just refused.
function textBox(attributes, send) {
  let typing = false
  const box = h("input", {type: "text", spellcheck: "false", autocomplete: "off", autocapitalize: "off", ...attributes})
  box.oninput = () => { typing = true }
  box.onblur = () => { typing = false }
  box.onchange = () => { typing = false; send(box.value) }
  box.show = (value, refused) => {
    if (!typing && !refused) box.value = typeof value === "string" ? value : shortNumber(value)
  }
  return box
}

function slider(item, send) {
  const {low, high, log, step} = item
  const steps = step && !log ? Math.round((high - low) / step) : SLIDER_STEPS
  const share = (value) => (log ? Math.log(value / low) / Math.log(high / low) : (value - low) / (high - low))
  const valueAt = (index) => {
    if (log) {
      const value = Number((low * (high / low) ** (index / steps)).toPrecision(step ? 3 : 2))
      return step ? Math.round(value) : value
    }
    const unit = step || 10 ** Math.floor(Math.log10((high - low) / steps))
    return Number((Math.round((low + ((high - low) * index) / steps) / unit) * unit).toPrecision(12))
  }
  const box = textBox({"aria-label": `${item.label}, exact value`, placeholder: "auto"}, send)
  const range = h("input", {type: "range", min: 0, max: steps})
  let held = false
  range.onpointerdown = () => { held = true }
  range.onpointerup = range.onpointercancel = range.onblur = () => { held = false }
  const twin = h("span", {class: "twin"})
  const show = (value, refused) => {
    box.show(value, refused)
    if (item.twin) twin.textContent = `${item.twin.label} ${shortNumber(item.twin.factor * value)}`
    range.ariaValueText = shortNumber(value) || "automatic"
    fillTrack(range)
  }
  range.oninput = () => show(valueAt(range.value))
  range.onchange = () => send(valueAt(range.value))
  const marks = Object.entries(item.marks ?? {}).filter(([, value]) => value >= low && value <= high)
  const ticks = marks.flatMap(([name, value]) => {
    const style = `--at: ${100 * share(value)}%`
    return [h("i", {style}), h("button", {style, title: `Set to ${shortNumber(value)}`, onclick: () => send(value)}, name)]
  })
  const inputs = [item.twin && twin, box, range, ticks.length && h("div", {class: "marks"}, ...ticks)]
  return labelled(item, inputs.filter(Boolean), ({value, refused}) => {
    if (held) return
    // Neighbouring steps can round to one value, and the arrow keys must get past them.
    if (valueAt(range.value) !== value) range.value = value == null ? steps / 2 : steps * share(value)
    show(value, refused)
  })
}

function choice(item, send) {
  if (item.style === "menu") {
    const select = h("select", {"aria-label": item.bare && item.label}, ...item.options.map((option) => h("option", {}, option)))
    select.onchange = () => send(select.selectedIndex)
    return labelled(item, [select], ({value}) => { select.selectedIndex = value })
  }
  const name = newId()
  const radios = item.options.map((_, index) => h("input", {type: "radio", name, onchange: () => send(index)}))
  const labels = radios.map((radio, index) => h("label", {title: item.hints?.[index]}, radio, item.options[index]))
  const group = h("div", {class: item.style, role: "radiogroup", "aria-label": item.label}, ...labels)
  return labelled(item, [group], ({value}) => radios.forEach((radio, index) => { radio.checked = index === value }))
}

function rows(item, send) {
  const body = h("tbody")
  let values = []
  const edit = (row, column) => (text) => send(values.with(row, values[row].with(column, text)))
  const line = (row) => h("tr", {},
    ...item.columns.map((name, column) => h("td", {}, textBox({"aria-label": `${name} ${row + 1}`}, edit(row, column)))),
    !item.fixed && h("td", {}, h("button", {"aria-label": `Delete row ${row + 1}`, onclick: () => send(values.toSpliced(row, 1))}, "×")))
  const head = h("thead", {}, h("tr", {}, ...item.columns.map((name) => h("th", {}, name)), !item.fixed && h("td")))
  return labelled(item, [h("table", {}, head, body)], ({value, refused}) => {
    values = value
    while (body.rows.length > values.length) body.lastChild.remove()
    while (body.rows.length < values.length) body.append(line(body.rows.length))
    values.forEach((cells, row) => body.rows[row].querySelectorAll("input").forEach((box, column) => box.show(cells[column], refused)))
  })
}

function upload(item, _, post) {
  const input = h("input", {type: "file", accept: item.accept})
  const base64 = (blob) => new Promise((resolve) => {
    const reader = Object.assign(new FileReader(), {onload: () => resolve(reader.result.split(",")[1] ?? "")})
    reader.readAsDataURL(blob)
  })
  input.onclick = () => { input.value = "" } // so that a corrected file of the same name counts as a change
  input.onchange = async () => {
    const [file] = input.files
    if (!file) return
    const length = file.size > item.max_bytes ? 0 : file.size
    for (let start = 0; start === 0 || start < length; start += UPLOAD_PIECE) {
      const data = await base64(file.slice(start, Math.min(start + UPLOAD_PIECE, length)))
      post({key: item.key, name: file.name, size: file.size, first: start === 0, data})
    }
  }
  // The browser forgets the file's name whenever the input is built anew.
  const name = h("p", {class: "note hint"})
  return labelled(item, [input, name], ({value}) => { name.textContent = value && !input.value ? `Using ${value}` : "" })
}

function status(_, send) {
  const headline = h("b"), detail = h("span"), facts = h("span", {class: "facts"})
  const bar = h("div", {class: "bar"}), stop = h("button", {onclick: () => send()})
  const element = h("div", {class: "status"}, h("p", {role: "status"}, headline, detail, " ", facts), stop, bar)
  return {element, update(item) {
    const busy = item.progress != null, stopped = item.headline === "Stopped"
    // A long verdict that gives way to "Working" would move the plots up, and down again.
    if (busy) element.style.minHeight ||= `${element.getBoundingClientRect().height}px`
    else element.style.minHeight = ""
    Object.assign(element.dataset, {level: item.level, busy})
    headline.textContent = `${item.headline}. `
    detail.textContent = item.detail
    facts.textContent = item.facts
    Object.assign(stop, {disabled: !busy && !stopped, textContent: stopped ? "Resume" : "Stop"})
    bar.hidden = !busy
    bar.style.width = `${Math.max(3, 100 * item.progress)}%`
  }}
}

const BUILDERS = {
  slider, choice, rows, upload, status,
  section(item) {
    const list = h("div", {class: "items"})
    return {element: h("details", {class: "section", open: !item.folded}, h("summary", {}, item.label), list), list}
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
    const box = textBox({placeholder: item.placeholder}, send)
    return labelled(item, [box], ({value, refused}) => box.show(value, refused))
  },
  switch(item, send) {
    const box = h("input", {type: "checkbox", role: "switch", onchange: () => send(box.checked)})
    return labelled(item, [box], ({value}) => { box.checked = value })
  },
  button(item, send) {
    const button = h("button", {title: item.help || null, onclick: () => send()}, item.label)
    return labelled({...item, label: "", help: ""}, [button], ({style}) => { button.className = style })
  },
  note: (item) => ({element: h("p", {class: `note ${item.style}`}, item.text)}),
  notice(_, send) {
    const text = h("p", {role: "alert"})
    const element = h("div", {class: "notice"}, text, h("button", {onclick: () => send()}, "Dismiss"))
    return {element, update(item) { text.textContent = item.text }}
  },
  brand() {
    const curve = h("path", {d: "M4 24C8 24 8 8 12 8s3 11 6 11 2-5 4-5 2 10 6 10", fill: "none", stroke: "white", "stroke-width": 2.6, "stroke-linecap": "round"})
    const logo = h("svg", {viewBox: "0 0 32 32", width: 26, "aria-hidden": "true"}, h("rect", {width: 32, height: 32, rx: 7, fill: "#0072B2"}), curve)
    return {element: h("div", {class: "brand"}, logo, "psdviz")}
  },
  link() {
    const element = h("button", {title: "The link reproduces what is on screen.", onclick: () => copy(location.href, element)}, "Copy link")
    return {element, update: ({value}) => history.replaceState(null, "", location.pathname + (value && `?${value}`))}
  },
}
