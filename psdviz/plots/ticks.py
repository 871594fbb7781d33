"""JavaScript for ticks in any unit. Bokeh's own write 5.000e-5, and leave a short log axis almost bare."""

# Powers of ten, with 2 and 5 or every digit between them when few powers are in view. A range that holds
# hardly any of these gets even steps.
LOG_TICKS = """
const [low, high] = [cb_data.start, cb_data.end].map(Math.log10).sort((a, b) => a - b), span = high - low
if (!Number.isFinite(span)) return []
const digits = span > 2 ? [1] : span > 0.7 ? [1, 2, 5] : [1, 1.5, 2, 3, 4, 5, 6, 8]
const stride = Math.ceil(span / 7), ticks = []
for (let power = stride * Math.floor(low / stride); power <= high; power += stride)
    ticks.push(...digits.map((digit) => Number(`${digit}e${power}`)))
const inView = (tick) => tick >= 10 ** low && tick <= 10 ** high
if (span > 0.7 || ticks.filter(inView).length > 2) return ticks.filter(inView)
const width = 10 ** high - 10 ** low, unit = 10 ** Math.floor(Math.log10(width / 3))
const step = unit * [5, 2, 1].find((size) => size === 1 || width >= 3 * size * unit)
return Array.from({length: 9}, (_, index) => (Math.ceil(10 ** low / step) + index) * step).filter(inView)
"""
LABEL = """
const sizes = ticks.map(Math.abs), largest = Math.max(...sizes), least = log ? Math.min(...sizes) : largest
if (!log && Math.abs(tick) <= 1e-10 * largest) return "0"
const value = Number(tick.toPrecision(12))
// Ticks far from 0, such as dates, need all their digits anyway.
const plainBelow = log ? 1e4 : Math.min(...sizes) > 0.99 * largest ? 1e12 : 1e6
if (largest < plainBelow && least >= 1e-3) return String(value).replace("-", "−")
if (value === 1) return "1"
const [digits, power] = value.toExponential().split("e")
const raised = [...String(Number(power))].map((sign) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[sign] ?? "⁻").join("")
return `${digits === "1" ? "" : digits.replace("-", "−") + "×"}10${raised}`
"""
