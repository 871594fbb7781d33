// The form's items, as form.py describes them, and the messages that go back.

interface Item<Kind extends string> {
  kind: Kind
  key: string
  error: string
  /** Python rejected the last input, so the control keeps showing it. */
  refused: boolean
  /** It acts on the frame on screen, so a click stops the player first. */
  pauses?: boolean
  children: AnyItem[]
}

export interface Labelled<Kind extends string = string> extends Item<Kind> {
  label: string
  help?: string
  /** The label is for screen readers only. */
  bare?: boolean
  style?: string
}

export type BoxValue = string | number | null

export interface Items {
  slider: Labelled<"slider"> & {
    value: number | null
    low: number
    high: number
    log?: boolean
    step?: number | null
    marks?: Record<string, number>
    /** A second reading of the value, in another unit. */
    twin?: {label: string; factor: number}
  }
  choice: Labelled<"choice"> & {value: number; options: string[]; hints?: string[]; groups?: string[]}
  rows: Labelled<"rows"> & {value: BoxValue[][]; columns: string[]}
  upload: Labelled<"upload"> & {value?: string; accept: string; max_bytes: number}
  text: Labelled<"text"> & {value: BoxValue; placeholder?: string}
  lines: Labelled<"lines"> & {value: string}
  switch: Labelled<"switch"> & {value: boolean}
  button: Labelled<"button"> & {style: string}
  status: Item<"status"> & {level: string; headline: string; detail: string; facts: string; progress: number | null}
  section: Item<"section"> & {label: string; folded: boolean; leading: boolean}
  row: Item<"row"> & {widths: string}
  menu: Item<"menu"> & {label: string}
  note: Item<"note"> & {text: string; style: string}
  message: Labelled<"message">
  notice: Item<"notice"> & {text: string}
  brand: Item<"brand">
  link: Item<"link"> & {value: string; step: string}
}

export type AnyItem = Items[keyof Items]

/** A part of a file, in base64. `size` is that of the whole. */
export interface Piece {
  name: string
  size: number
  first: boolean
  data: string
}

export type FormMessage = {key: string; value: unknown} | ({key: string} & Piece)

/** `post` sends Python a whole message. `signal` aborts when the form leaves the page. */
export interface Form {
  post: (message: FormMessage) => Promise<void>
  /** Tells the board where a slider is held, or with null that it was let go. */
  hold: (held: {key: string; value: number} | null) => void
  signal: AbortSignal
}

/** An item on the page. The elements of its children go into `list`. */
export interface Control<Shown> {
  element: HTMLElement
  update?: (item: Shown) => void
  list?: HTMLElement
}

/** `send` gives Python the control's new value. */
export type Builder<Kind extends keyof Items> = (
  item: Items[Kind],
  send: (value?: unknown) => void,
  form: Form,
) => Control<Items[Kind]>

export type Builders = {[Kind in keyof Items]: Builder<Kind>}
