// Panel takes a component's script as one string, and a notebook has no server to fetch imports from. So the
// modules arrive as text (see component.py), and each gets a blob URL here for the others to import.

/**
 * @param {Record<string, string>} sources By file name. Each module comes after those that it imports.
 * @returns {Promise<object>} The exports of the last one.
 */
export async function loadModules(sources) {
  /** @type {Map<string, string>} */
  const urls = new Map()
  for (const [name, source] of Object.entries(sources)) {
    let linked = `${source}//# sourceURL=psdviz/${name}` // names the file in stack traces
    for (const [imported, url] of urls) linked = linked.replaceAll(`from "./${imported}"`, `from "${url}"`)
    urls.set(name, URL.createObjectURL(new Blob([linked], {type: "text/javascript"})))
  }
  // All at once, or the browser would fetch one level of imports after another.
  const modules = await Promise.all([...urls.values()].map((url) => import(url)))
  return modules.at(-1)
}
