// Sends a file in pieces, because Tornado and Jupyter both limit the size of a message.

/** @import {Piece} from "./types/items.ts" */

const PIECE = 3e6 // bytes: as base64, still under both limits

/**
 * @param {Blob} blob
 * @returns {Promise<string>}
 */
function toBase64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader()
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "")
    reader.onerror = () => reject(reader.error)
    reader.readAsDataURL(blob)
  })
}

/**
 * The pieces of a file, each with the fraction of the file that came before it.
 * @param {File} file
 * @param {number} maxBytes
 * @returns {AsyncGenerator<[Piece, number]>}
 */
export async function* pieces(file, maxBytes) {
  const length = file.size > maxBytes ? 0 : file.size // Python refuses a large file by its size alone
  for (let start = 0; start === 0 || start < length; start += PIECE) {
    const data = await toBase64(file.slice(start, Math.min(start + PIECE, length)))
    yield [{name: file.name, size: file.size, first: start === 0, data}, start / (length || 1)]
  }
}
