// What the views share. Text from the report reaches the page only as text nodes, never as markup.
"use strict";

const { profile, comparison } = JSON.parse(document.getElementById("data").textContent);

/** By name. Each turns a kernel, or a row of a comparison, into cards. */
const profileViews = {};
const comparisonViews = {};

const palette = [
  "#2563c9",
  "#e0762f",
  "#2f9e6e",
  "#9b59c7",
  "#d1435b",
  "#1aa3b8",
  "#b8941a",
  "#6b7a90",
];
const colourAt = (index) => palette[index % palette.length];
const memoryColour = palette[1];
const arithmeticColour = palette[0];

const stateColours = {
  selected: "#1f8a55",
  not_selected: "#a8dcc0",
  wait: "#f2cf63",
  short_scoreboard: "#f0a04b",
  long_scoreboard: "#de6a5a",
  math_pipe_throttle: "#5b8fe0",
  mio_throttle: "#c58ad9",
  lg_throttle: "#9b59c7",
  tex_throttle: "#6f3f99",
  barrier: "#3fb6c6",
  membar: "#1b7f8c",
  branch_resolving: "#c4a484",
  no_instruction: "#8d7358",
  imc_miss: "#e48fb5",
  dispatch_stall: "#aab8d8",
};
const stateColour = (state) => stateColours[state.name] ?? "#98a2b3";

// Numbers

const wholeNumbers = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const grouped = (number) => wholeNumbers.format(number);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const largest = (numbers) => numbers.reduce((most, number) => Math.max(most, number), 0);
const threeDigits = (number) => String(Number(number.toPrecision(3)));

function percent(part, whole = 1) {
  const value = whole ? (100 * part) / whole : 0;
  return `${value.toFixed(value > 0 && value < 9.95 ? 1 : 0)}%`;
}

function scaled(number, unit, base = 1000) {
  let step = 0;
  for (; number >= base - 0.5 && step < 5; number /= base) ++step;
  const prefix = ["", base === 1000 ? "k" : "K", "M", "G", "T", "P"][step];
  return `${threeDigits(number)} ${prefix}${unit}`.trim();
}

function duration(seconds, digits = 3) {
  const [size, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e-3, "ms"] : [1e-6, "µs"];
  return `${Number((seconds / size).toPrecision(digits))} ${unit}`;
}

const shortened = (text, length = 40) =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

// Elements

/** `selector` is a tag with classes, as in "td.number". */
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of children.flat()) if (child !== null && child !== "") node.append(child);
  return node;
}

const withProperties = Object.assign;

function withBackground(node, colour) {
  node.style.background = colour;
  return node;
}

/** `width` is ".third", ".half", ".wide" or "". */
const card = (width, title, ...children) =>
  element(`section.card${width}`, title ? element("h2", title) : null, ...children);
const note = (text) => element("p.faint", text);
const swatch = (colour) => withBackground(element("span.swatch"), colour);
const legend = (entries) =>
  element(
    "div.legend",
    entries.map(([colour, text]) => element("span", swatch(colour), text)),
  );

/** Each column is its heading and the classes of its cells. */
function table(columns, rows, classes = "") {
  const row = (tag, cells) =>
    element(
      "tr",
      cells.map((cell, index) => element(tag + (columns[index][1] ?? ""), cell)),
    );
  const headings = columns.map(([heading]) => heading);
  return element(
    `table${classes}`,
    headings.some(Boolean) ? element("thead", row("th", headings)) : null,
    element(
      "tbody",
      rows.map((cells) => row("td", cells)),
    ),
  );
}

// Charts

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.plugins.legend.display = false;
Chart.defaults.plugins.legend.labels.boxWidth = 12;
Chart.defaults.borderColor = "#eceff3";
Chart.defaults.color = "#475467";
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;

/** What a view leaves to be done once its cards are on the page, and have a size. */
const whenShown = [];

function chart(height, config) {
  const canvas = element("canvas");
  const box = element("div.chart", canvas);
  box.style.height = `${height}px`;
  whenShown.push(() => new Chart(canvas, config));
  return box;
}

const axis = (text, more = {}) => ({ title: { display: Boolean(text), text }, ...more });

/** Horizontal bars. Each series is a label, a value for each of `labels`, and its colours. */
function bars(labels, series, { format, max, stacked = false }) {
  const datasets = series.map(([label, data, backgroundColor]) => ({
    label,
    data,
    backgroundColor,
  }));
  const thickness = stacked || series.length === 1 ? 28 : 10 + 12 * series.length;
  return chart(labels.length * thickness + (series.length > 1 ? 80 : 40), {
    type: "bar",
    data: { labels: labels.map((label) => shortened(label)), datasets },
    options: {
      indexAxis: "y",
      scales: {
        x: {
          min: 0,
          max,
          stacked,
          ticks: { callback: (value) => format(value), maxTicksLimit: 6 },
        },
        y: { stacked, grid: { display: false }, ticks: { autoSkip: false } },
      },
      plugins: {
        legend: { display: series.length > 1, position: "bottom" },
        tooltip: { callbacks: { label: (item) => `${item.dataset.label}: ${format(item.raw)}` } },
      },
    },
  });
}

const noDetail = () => [
  card(
    "",
    null,
    note(
      "To keep this page small, only the costliest kernels have this view. Choose this one with --kernel.",
    ),
  ),
];
