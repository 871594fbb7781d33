// What BokehJS and Panel give to the scripts.

import type {Document} from "@bokehjs/document"

declare global {
  const Bokeh: {
    Models: typeof import("@bokehjs/models/index")
    documents: Document[]
    embed: typeof import("@bokehjs/embed/index")
    index: typeof import("@bokehjs/embed/standalone").index
    require(module: "document"): typeof import("@bokehjs/document")
    require(module: "core/util/ndarray"): typeof import("@bokehjs/core/util/ndarray")
  }
}

export type Listener = (text: string) => void

/** A component's Python `Parameters`, and its messages. */
export type Model<Parameters = unknown> = Parameters & {
  on(event: keyof Parameters | (keyof Parameters)[] | "remove" | "after_render", listener: () => void): void
  on(event: "msg:custom", listener: Listener): void
  off(event: "msg:custom", listener: Listener): void
  get_child?(name: string): HTMLElement | undefined
  send_msg(text: string): void
}

/** The root of a notebook's document that carries its messages. `_client_comm` is inactive until it has a kernel. */
export interface CommManager {
  client_comm_id: string
  _client_comm?: {active?: boolean}
  ns: {comms: Record<string, unknown>}
  initialize(): void
  /** `sync` is false for a change that came from Python. */
  _document_changed(event: {sync: boolean}): void
}

export interface View {
  el: HTMLElement
  root: {el: HTMLElement}
  /** The layout of the lab that the component is part of. */
  parent: {el: HTMLElement}
  model: {
    document: Document | null
    css_classes: string[]
    tags: unknown[]
    data: {setv(values: object, options: {sync: boolean}): void}
  }
}

/** The argument of a component's `render`. */
export interface RenderContext<Parameters> {
  model: Model<Parameters>
  view: View
  el: HTMLElement
}
