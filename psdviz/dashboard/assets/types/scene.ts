// A scene, as packing.py and board.py describe it, and the messages that go back.

import type * as Models from "@bokehjs/models/index"

export type Range = [number, number]
export type AxisName = "x" | "y"

export interface Axis {
  label: string
  log: boolean
  /** Whether it runs downwards, as an image's rows do. Only for a chart with equal axes. */
  flipped: boolean
  range: Range
  /** Fixed ticks, as positions and labels. Empty for automatic ones. */
  ticks: [number, string][]
  /** The range's upper end in each frame. Empty if it does not change. */
  tops: number[]
  /** Stretches with units of their own: a name, two ends, and the values at those ends. */
  panels: [string, number, number, number, number][]
}

/** Text for each frame, or a place in the scene's buffer of numbers. The first axis of `shape` is the frame. */
export type Column = {words: string[][]} | {offset: number; shape: number[]; dtype: "float32" | "float64"}

/** Properties of a Bokeh glyph. Only those that the scripts read are listed. */
export interface Style {
  marker?: string
  fill_color?: string
  fill_alpha?: number
  line_color?: string | null
  line_width?: number
  line_dash?: string
  text_font_size?: string
}

export interface Layer {
  glyph: "line" | "patch" | "scatter" | "quad" | "segment" | "vspan" | "hspan" | "text" | "image"
  name: string
  /** The name, typeset for the legend. */
  label: string
  style: Style
  /** An image's colour scale. `ends` are its `limits` as text. */
  scale?: {name: string; limits: Range; ends: [string, string]}
  /** What a vspan or an hspan stands for, if it is one that a lab may let be dragged. */
  handle?: string
  /** It shows a kept result, and so stays under a preview. */
  kept?: boolean
  columns: Record<string, Column>
}

interface CardBase {
  title: string
  caption: string
  wide: boolean
  /** The card is an earlier one, which stays until its successor has data. */
  waiting: boolean
  /** It comes first where the cards stand in one column. */
  leading: boolean
  /** The number of the scene that the card first came with. While it is the same, so are the data. */
  arrival: number
}

export interface Chart extends CardBase {
  x: Axis
  y: Axis
  /** Both axes have one scale. */
  equal: boolean
  /** A few numbers in words, for each frame. */
  readings: string[]
  layers: Layer[]
}

export interface Table extends CardBase {
  columns: string[]
  rows: string[][]
}

export type Card = Chart | Table

export interface Scene {
  cards: Card[]
  /** A label for each frame. */
  frames: string[]
  /** Each frame's place on the slider, from 0 to 1. */
  stops: number[]
  /** The first card gets the most room. */
  main?: boolean
  /** The label of the player's slider. */
  player?: string
  /** Makes the first two cards the largest: "stacked" or "beside". */
  layout?: string
  /** The name of the layer whose points can be dragged. */
  editable?: string
  /** The lines that have a handle can be dragged. */
  draggable?: boolean
  /** Its view has previews. */
  live?: boolean
  count: number
  /** No later scene will complete this one. */
  finished: boolean
}

/** A plot's zoom, as the ends of x and then of y. There are none while it is not zoomed. */
export interface Zoom {
  get(): number[] | undefined
  set(ends?: number[]): void
}

/** Fonts, lines and margins, by the Bokeh model that takes them. */
export interface Appearance {
  Plot: Partial<Models.Plot.Attrs>
  Title: Partial<Models.Title.Attrs>
  Axis: Partial<Models.LinearAxis.Attrs & Models.LogAxis.Attrs>
  Grid: Partial<Models.Grid.Attrs>
  ColorBar: Partial<Models.ColorBar.Attrs>
  Legend: Partial<Models.Legend.Attrs>
  /** The size of type, relative to the screen's. */
  magnified: number
}

export interface Theme {
  screen: Appearance
  slide: Appearance
  /** The properties of a selected point. */
  selected: Record<string, number>
  font: string
  /** The colour of NaN in an image. */
  missing: string
  scales: Record<string, string[]>
  /** The bodies of the functions in plots/ticks.py. */
  tick_label: string
  log_ticks: string
}

export interface BoardParameters {
  content: ArrayBuffer
  position: number
  zoom: string
  dimmed: boolean
  busy: boolean
  previewing: boolean
  has_beside: boolean
  esm_constants: Theme
}

/** A line was dragged between two values of its axis. */
export interface LineMove {
  handle: string
  start: number
  end: number
}

/** What is in the user's hand, as the message that letting go would send. */
export type Held = {key: string; value: number} | {edited: number[][]} | LineMove

export type BoardMessage =
  | {held: Held}
  | {resting: true}
  | {released: true}
  | {position: number}
  | {zoom: string}
  | {collect: true}
  | {edited: number[][]}
  | LineMove
  | {card: number; frame: number | undefined; filename: string}
