// Draws each figure from the JSON beside it (see charts.py), at the width that it really has.
// A study has thousands of figures, so only those of the page in view are drawn.
"use strict";

const DAY_MS = 86400000;
const FONT_PX = 12;
const ROW_PX = 16;
const SAVED_PX = 480; // the width of a saved figure; as a vector it prints at any size
const MARKS = { dots: "●", ranges: "●", crosses: "×", line: "—", lines: "—", rules: "┊", rug: "ı" };
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `${FONT_PX}px sans-serif`;

const widthOf = (text) => ruler.measureText(text).width;
const known = (value) => value !== null && value !== undefined;
const isoDate = (day) => new Date(day * DAY_MS).toISOString();

function add(parent, name, attributes = {}, text = null) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) {
    node.setAttribute(key, typeof value === "number" ? +value.toFixed(1) : value);
  }
  if (text !== null) node.textContent = text;
  parent?.append(node);
  return node;
}

function shortened(text, mostPx) {
  const letters = [...text].slice(0, 200);
  if (widthOf(text) <= mostPx) return text;
  while (letters.length && widthOf(`${letters.join("")}…`) > mostPx) letters.pop();
  return `${letters.join("")}…`;
}

function layersOf(chart) {
  const events = chart.events ? JSON.parse(document.getElementById(chart.events).textContent) : [];
  return [...chart.layers.map((layer) => ({ x: chart.at, ...layer })), ...events];
}

/** The span of an axis: as given, or else that of the data with a margin. */
function spanOf(axis, values) {
  if (axis.names) return [axis.names.length - 0.5, -0.5];
  let low = Infinity;
  let high = -Infinity;
  for (const value of [...values, ...(axis.include ?? [])].filter(known)) {
    low = Math.min(low, value);
    high = Math.max(high, value);
  }
  if (low > high) [low, high] = [0, 1];
  const margin = 0.06 * (high - low || Math.abs(high) || 1);
  return [axis.min ?? (low === 0 ? -margin / 2 : low - margin), axis.max ?? high + margin];
}

function ticksOf(axis, [low, high], count) {
  const rough = Math.max(Math.abs(high - low) / count, axis.whole || axis.dates ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const steps = [...(axis.dates ? [1, 2, 7, 14, 28] : []), ...[1, 2, 5, 10].map((n) => n * power)];
  const step = steps.find((one) => one >= rough);
  const ticks = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) ticks.push(n * step);
  const dates = high - low > 300 ? { month: "short", year: "numeric" } : { day: "numeric", month: "short" };
  return ticks.map((value) => {
    const date = new Date(value * DAY_MS);
    if (axis.dates) return [value, date.toLocaleDateString("en-GB", { ...dates, timeZone: "UTC" })];
    return [value, `${axis.signed && value > 0 ? "+" : ""}${+value.toPrecision(8)}`];
  });
}

/** Draws the legend, and returns its height. */
function drawLegend(svg, layers, widthPx) {
  let [left, top] = [widthPx, -2];
  const entries = layers.flatMap((layer) => layer.states ?? (layer.name ? [layer] : []));
  for (const { name, colour, mark } of entries) {
    const label = shortened(name, widthPx - 20);
    if (left + 16 + widthOf(label) > widthPx) [left, top] = [2, top + 15];
    add(svg, "text", { x: left, y: top, fill: colour }, MARKS[mark] ?? "■");
    add(svg, "text", { x: left + 14, y: top }, label);
    left += 26 + widthOf(label);
  }
  return top + 12;
}

/** Makes a mark a link to its person, with their name as its tooltip. */
function identified(parent, layer, at) {
  if (!layer.names) return parent;
  const node = layer.links ? add(parent, "a", { href: layer.links[at] }) : add(parent, "g");
  add(node, "title", {}, layer.names[at]);
  return node;
}

function drawLayer(plot, layer, x, y, box) {
  const { mark, colour } = layer;
  const stroke = (parent, d, more = {}) => add(parent, "path", { d, stroke: colour, fill: "none", ...more });
  const point = (a, b) => `${x(a).toFixed(1)} ${y(b).toFixed(1)}`;
  if (mark === "band") {
    const height = Math.max(y(layer.low[0]) - y(layer.high[0]), 2);
    add(plot, "rect", { x: box.left, y: y(layer.high[0]), width: box.width, height, fill: colour });
  } else if (mark === "line") {
    const points = layer.x.flatMap((one, at) => (known(layer.y[at]) ? [point(one, layer.y[at])] : []));
    if (points.length) stroke(plot, `M${points.join("L")}`, { "stroke-width": 1.6 });
  } else if (mark === "lines") {
    layer.low.forEach((start, at) => {
      const d = `M${point(layer.x[0], start)}L${point(layer.x[1], layer.high[at])}`;
      stroke(identified(plot, layer, at), d, { "stroke-width": 1.6, opacity: 0.5 });
    });
  } else if (mark === "grid") {
    layer.rows.forEach((row, at) => {
      for (const run of row.matchAll(/(.)\1*/g)) {
        const [left, right] = [x(run.index + 0.5), x(run.index + run[0].length + 0.5)];
        const size = { width: Math.max(right - left, 0.6), height: ROW_PX - 3 };
        add(plot, "rect", { x: left, y: y(at) - size.height / 2, ...size, fill: layer.states[run[1]].colour });
      }
    });
  } else {
    const size = layer.x.length > 60 && !layer.links ? 2 : 3.4;
    layer.x.forEach((one, at) => {
      const [left, value] = [x(one), layer.y?.[at]];
      if (!known(one) || (layer.y && !known(value))) return;
      const node = identified(plot, layer, at);
      const bounded = known(layer.low?.[at]) && known(layer.high?.[at]);
      if (mark === "rules") {
        stroke(node, `M${left} ${box.top}v${box.height}`, { "stroke-dasharray": "4 3", "stroke-width": 1.4 });
      } else if (mark === "rug") {
        stroke(node, `M${left} ${box.top + box.height}v-6`, { "stroke-width": 0.8 });
      } else if (mark === "bars") {
        stroke(node, `M${point(one, 0)}V${y(value)}`, { "stroke-width": Math.min(0.8 * (x(1) - x(0)), 24) });
      } else if (mark === "crosses") {
        stroke(node, `M${left - size} ${y(value) - size}l${2 * size} ${2 * size}m0 ${-2 * size}l${-2 * size} ${2 * size}`);
      } else {
        const [low, high] = [layer.low?.[at], layer.high?.[at]];
        const ends = mark === "ranges" ? [[low, value], [high, value]] : [[one, low], [one, high]];
        if (bounded) stroke(node, `M${ends.map((end) => point(...end)).join("L")}`, { opacity: 0.5 });
        add(node, "circle", { cx: left, cy: y(value), r: size, fill: colour, opacity: layer.faint ? 0.4 : 1 });
      }
    });
  }
}

function drawn(chart, title, widthPx) {
  const layers = layersOf(chart);
  const svg = add(null, "svg", { role: "group", "aria-label": title, "font-family": "sans-serif", "font-size": FONT_PX });
  const paper = add(svg, "rect", { width: "100%", fill: "white" });
  const valuesOf = (layer, axis) => {
    const bounds = (layer.mark === "ranges") === (axis === "x") ? [layer.low, layer.high] : [];
    return [layer[axis], ...bounds].flatMap((one) => one ?? []);
  };
  const own = layers.slice(0, chart.layers.length);
  const xSpan = spanOf(chart.x, own.flatMap((layer) => valuesOf(layer, "x")));
  let ySpan = spanOf(chart.y, own.flatMap((layer) => valuesOf(layer, "y")));
  const names = chart.y.names?.map((name) => shortened(name, widthPx / 3));
  const box = { top: drawLegend(svg, layers, widthPx), left: names ? Math.max(...names.map(widthOf)) + 10 : 58 };
  box.width = widthPx - box.left - 12;
  box.height = names ? names.length * (chart.y.row_px ?? ROW_PX) : 160;
  if (chart.to_scale) {
    const perPx = Math.max((xSpan[1] - xSpan[0]) / box.width, (ySpan[1] - ySpan[0]) / box.height);
    ySpan = [-1, 1].map((side) => (ySpan[0] + ySpan[1] + side * perPx * box.height) / 2);
    xSpan[1] = xSpan[0] + perPx * box.width;
  }
  const bottom = box.top + box.height;
  const x = (value) => box.left + (box.width * (value - xSpan[0])) / (xSpan[1] - xSpan[0]);
  const y = (value) => bottom - (box.height * (value - ySpan[0])) / (ySpan[1] - ySpan[0]);

  const yTicks = names?.map((name, at) => [at, name]) ?? ticksOf(chart.y, ySpan, 5);
  for (const [value, label] of yTicks) {
    add(svg, "path", { d: `M${box.left} ${y(value)}h${box.width}`, stroke: value === 0 && !names ? "#999" : "#e8eaed" });
    const link = chart.y.links ? add(svg, "a", { href: chart.y.links[value], fill: "#005a8e" }) : svg;
    add(link, "text", { x: box.left - 5, y: y(value) + 4, "text-anchor": "end" }, label);
  }
  add(svg, "path", { d: `M${box.left} ${bottom}h${box.width}`, stroke: "#555" });
  for (const [value, label] of ticksOf(chart.x, xSpan, box.width / (chart.x.dates ? 62 : 45))) {
    add(svg, "path", { d: `M${x(value)} ${bottom}v4`, stroke: "#555" });
    const middle = Math.min(x(value), widthPx - widthOf(label) / 2 - 1);
    add(svg, "text", { x: middle, y: bottom + 16, "text-anchor": "middle" }, label);
  }
  const xLabel = shortened(chart.x.label, widthPx - 4);
  const middle = Math.min(box.left + box.width / 2, widthPx - widthOf(xLabel) / 2 - 2);
  add(svg, "text", { x: middle, y: bottom + 32, "text-anchor": "middle" }, xLabel);
  if (!names) {
    const transform = `translate(12 ${box.top + box.height / 2}) rotate(-90)`;
    add(svg, "text", { transform, "text-anchor": "middle" }, shortened(chart.y.label, box.height + 16));
  }
  // An inner svg cuts off whatever lies outside the axes.
  const frame = { x: box.left, y: box.top, width: box.width, height: box.height };
  const plot = add(svg, "svg", { ...frame, viewBox: Object.values(frame).join(" ") });
  for (const layer of layers) drawLayer(plot, layer, x, y, box);
  paper.setAttribute("height", bottom + 38);
  svg.setAttribute("viewBox", `0 0 ${widthPx} ${bottom + 38}`);
  return svg;
}

/** A figure's numbers, with a row for each mark. */
function csvOf(chart) {
  const xOf = (value) => (chart.x.dates ? isoDate(value + 0.5).slice(0, Number.isInteger(value) ? 10 : 16) : value);
  const rows = [["series", "name", chart.x.label, chart.y.label, "low", "high"]];
  for (const layer of layersOf(chart)) {
    if (layer.mark === "grid") {
      layer.rows.forEach((row, at) => {
        [...row].forEach((state, day) => rows.push([layer.states[state].name, chart.y.names[at], day + 1]));
      });
      continue;
    }
    const hasX = !["band", "lines"].includes(layer.mark);
    (hasX ? layer.x : layer.low).forEach((value, at) => {
      if (layer.y && !known(layer.y[at])) return;
      const y = chart.y.names ? chart.y.names[Math.round(layer.y[at])] : layer.y?.[at];
      rows.push([layer.name, layer.names?.[at], hasX ? xOf(value) : null, y, layer.low?.[at], layer.high?.[at]]);
    });
  }
  // A spreadsheet would take text that begins like a formula for one.
  const quoted = (text) => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const cell = (value) => (typeof value === "string" ? quoted(value) : (value ?? ""));
  return `\ufeff${rows.map((row) => rows[0].map((_, at) => cell(row[at])).join(",")).join("\r\n")}\r\n`;
}

const chartOf = (figure) => JSON.parse(figure.querySelector("script").textContent);
const titleOf = (figure) => figure.querySelector("b").textContent;

function save(figure, kind) {
  const [chart, title] = [chartOf(figure), titleOf(figure)];
  const widthPx = figure.classList.contains("broad") ? 2 * SAVED_PX : SAVED_PX;
  const text = kind === "csv" ? csvOf(chart) : new XMLSerializer().serializeToString(drawn(chart, title, widthPx));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: kind === "csv" ? "text/csv" : "image/svg+xml" }));
  const name = `${figure.closest("[data-name]").dataset.name} ${title}`;
  link.download = `${name.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 100)}.${kind}`;
  link.click();
}

function drawVisible() {
  const figures = [...document.querySelectorAll(".page")]
    .filter((page) => page.offsetWidth)
    .flatMap((page) => [...page.querySelectorAll("figure")]);
  const widths = figures.map((figure) => figure.clientWidth);
  figures.forEach((figure, at) => {
    if (!widths[at] || +figure.dataset.width === widths[at]) return;
    figure.dataset.width = widths[at];
    figure.querySelector(".plot").replaceChildren(drawn(chartOf(figure), titleOf(figure), widths[at]));
    if (figure.querySelector("button")) return;
    for (const [kind, label] of [["svg", "Save figure"], ["csv", "Save data"]]) {
      const button = Object.assign(document.createElement("button"), { textContent: label });
      button.addEventListener("click", () => save(figure, kind));
      figure.querySelector("figcaption").append(" ", button);
    }
  });
}

// Figures above a heading move it as they are drawn.
function showTarget() {
  drawVisible();
  document.querySelector(":target")?.scrollIntoView();
}

addEventListener("hashchange", showTarget);
addEventListener("load", showTarget);
addEventListener("resize", drawVisible);
matchMedia("print").addEventListener("change", drawVisible);
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
  drawVisible();
});
