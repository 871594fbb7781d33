// Keeps the address bar and the browser's history in step with the page (see history.py).

/**
 * @param {(entry: {step: string, query: string}) => void} onReturn The user went back or forward.
 * @param {AbortSignal} signal
 * @returns {(step: string, query: string) => void} Writes the address. A new step gets an entry of its own.
 */
export function followHistory(onReturn, signal) {
  let current = ""
  /** @param {PopStateEvent} event */
  const returned = ({state}) => {
    if (!state?.step) return
    current = state.step
    onReturn({step: current, query: location.search.slice(1)})
  }
  window.addEventListener("popstate", returned, {signal})

  return (step, query) => {
    const address = location.pathname + (query && `?${query}`)
    if (current && step !== current) history.pushState({step}, "", address)
    else history.replaceState({step}, "", address)
    current = step
  }
}
