// The board of a saved page (see standalone.py). Its scene never changes, and it has no Python to talk to.

import {createBoard} from "./board.js"
import {decode} from "./connection.js"
import {h} from "./dom.js"

/** @import {Theme} from "./types/scene.ts" */

/**
 * @param {HTMLElement} host
 * @param {{content: string, position: number, zoom: string, theme: Theme, styles: string}} view
 */
export function render(host, {content, position, zoom, theme, styles}) {
  const ignore = () => {}
  const activity = {dimmed: false, busy: false, previewing: false, has_beside: false}
  const parameters = {content: decode(content), position, zoom, ...activity, esm_constants: theme}
  const board = h("div", {class: "board"})
  host.attachShadow({mode: "open"}).append(h("style", {}, styles), board)
  createBoard({...parameters, on: ignore, off: ignore, send_msg: ignore}, board)
}
