// Keeps the address bar and the browser's history in step with the page (see history.py).

/**
 * @param {(entry: {step: string, query: string}) => void} onReturn The user went back or forward.
 * @param {AbortSignal} signal
 * @returns {(step: string, query: string) => void} Writes the address. A new step gets an entry of its own.
 */
export function followHistory(onReturn, signal) {
  /** @type {Set<string>} */
  const known = new Set()
  let current = ""
  /** @param {PopStateEvent} event */
  const returned = ({state}) => {
    if (!state?.step) return
    current = state.step
    known.add(current)
    onReturn({step: current, query: location.search.slice(1)})
  }
  window.addEventListener("popstate", returned, {signal})

  return (step, query) => {
    if (known.has(step) && step !== current) return // the user has gone further back meanwhile
    const address = location.pathname + (query && `?${query}`)
    if (current && step !== current) history.pushState({step}, "", address)
    else history.replaceState({step}, "", address)
    current = step
    known.add(step)
  }
}
