// Draws the description of the charts that src/report/chartjson.cpp writes. All figures and texts come from there.
const data = JSON.parse(document.getElementById("data").textContent);
const isDark = matchMedia("(prefers-color-scheme: dark)");

function themed(color) {
  return isDark.matches ? data.dark_colors[color.slice(0, 7)] + color.slice(7) : color;
}

// Children that are strings become text nodes, so no name is ever read as markup.
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== null) element.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child) element.append(child);
  return element;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

class Charts {
  static left = 44;
  static bandHeight = 15;

  constructor(onPick) {
    this.onPick = onPick;
    this.marks = null;
    const options = data.pictures.map((picture) => html("option", {}, picture.name));
    this.choice = html("select", { "aria-label": "What the charts show", change: () => this.draw() }, options);
    this.reading = html("span", { class: "reading" });
    this.grid = html("div", { class: "charts" });
    this.element = html("section", {}, html("p", {}, this.choice, this.reading), this.grid);
    this.draw();
  }

  get picture() {
    return data.pictures[this.choice.selectedIndex];
  }

  xOf(position) {
    const [from, to] = this.picture.range;
    return Math.min(Math.max((position - from) / (to - from), 0), 1) * data.plot[0];
  }

  yOf(chart, value) {
    const [low, high] = chart.range;
    return data.plot[1] * (1 - Math.max((value - low) / (high - low), 0));
  }

  draw() {
    this.grid.replaceChildren(...this.picture.charts.map((chart) => this.figureOf(chart)));
    this.mark(this.marks);
  }

  mark(marks) {
    this.marks = marks;
    const edges = marks?.[this.choice.selectedIndex] ?? [];
    const boxes = edges.map((x, at) => (at % 2 ? `H${Math.max(x, edges[at - 1] + 1)}V0Z` : `M${x} 0V${data.plot[1]}`));
    for (const path of this.grid.querySelectorAll(".marks")) path.setAttribute("d", boxes.join(""));
  }

  figureOf(chart) {
    const [width, height] = data.plot;
    const bandRows = 1 + Math.max(-1, ...this.picture.bands.map((cell) => cell.row));
    const box = [-Charts.left, -4, width + Charts.left + 12, height + 24 + bandRows * Charts.bandHeight];
    const xIn = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(drawing.getScreenCTM().inverse()).x;
    const drawing = svg(
      "svg",
      {
        viewBox: box.join(" "),
        role: "img",
        "aria-label": chart.title,
        mousemove: (event) => this.point(chart, xIn(event)),
        mouseleave: () => this.point(chart, null),
        click: (event) => chart.bars.length && this.onPick(this.barAt(chart, xIn(event)).module),
      },
      this.axesOf(chart),
      svg("path", { class: "marks" }),
      chart.fills.map((fill) => svg("path", { class: "fill", d: this.outlineOf(chart, fill), fill: themed(fill.color) })),
      svg("path", { class: "ink lines", d: this.linesOf(chart) }),
      chart.labels.map((label) => this.labelOf(chart, label)),
      this.picture.bands.map((cell) => this.bandOf(cell)),
      svg("path", { class: "ink cursor" }),
    );
    const legend = chart.legend.map(({ text, color }) =>
      html("span", {}, color && html("span", { class: "swatch", style: `background:${themed(color)}` }), text));
    const unit = chart.unit && html("span", { class: "muted" }, ` (${chart.unit})`);
    const caption = html("figcaption", {}, html("b", {}, chart.title), unit, html("div", { class: "legend" }, legend));
    return html("figure", {}, caption, drawing);
  }

  axesOf(chart) {
    const [width, height] = data.plot;
    const tick = (text, x, y, anchor) => svg("text", { class: "tick", x, y, "text-anchor": anchor }, text);
    const ys = chart.ticks.map(({ at }) => this.yOf(chart, at));
    return [
      svg("path", { class: "grid", d: [...ys, height].map((y) => `M0 ${y}H${width}`).join("") }),
      ...chart.ticks.map(({ text }, at) => tick(text, -5, ys[at] + 4, "end")),
      ...this.picture.ticks.map(({ at, text }) => tick(text, this.xOf(at), height + 14, "middle")),
      tick(this.picture.unit, -14, height + 14, "end"),
      chart.bars.length === 0 && tick("Not measured", width / 2, height / 2, "middle"),
    ];
  }

  // A narrow bar is widened, so that it can be seen. The cumulative chart's columns have no gaps.
  edgesOf(bar) {
    const [from, to] = [this.xOf(bar.from), this.xOf(bar.to)];
    const half = bar.live === null ? Math.max(to - from - Math.min((to - from) / 4, 1.5), 1.5) / 2 : (to - from) / 2;
    return [(from + to) / 2 - half, (from + to) / 2 + half];
  }

  outlineOf(chart, fill) {
    const boxes = chart.bars.map((bar, at) => {
      const [left, right] = this.edgesOf(bar);
      return `M${left} ${data.plot[1]}V${this.yOf(chart, fill.tops[at])}H${right}V${data.plot[1]}Z`;
    });
    return boxes.join("");
  }

  // The memory between calls, and a dash at the height of each of the baseline's bars.
  linesOf(chart) {
    const level = (start, bar, value) => `${start}${this.edgesOf(bar)[0]} ${this.yOf(chart, value)}H${this.edgesOf(bar)[1]}`;
    const dashes = chart.bars.filter((bar) => bar.before > 0).map((bar) => level("M", bar, bar.before));
    const live = chart.bars.filter((bar) => bar.live !== null).map((bar, at) => level(at ? "L" : "M", bar, bar.live));
    return (dashes.length ? dashes : live).join("");
  }

  labelOf(chart, { text, at, point }) {
    const y = this.yOf(chart, at[1]) - 2;
    return [
      svg("path", { class: "ink", d: `M${this.xOf(point[0])} ${this.yOf(chart, point[1])}V${y}` }),
      svg("text", { x: this.xOf(at[0]), y: y - 2, "text-anchor": "middle" }, text),
    ];
  }

  bandOf(cell) {
    const [x, y] = [this.xOf(cell.from), data.plot[1] + 19 + cell.row * Charts.bandHeight];
    const width = this.xOf(cell.to) - x;
    return [
      svg("rect", { x, y, width, height: Charts.bandHeight - 1, fill: themed(cell.color) }),
      cell.text && svg("text", { x: x + width / 2, y: y + 11, "text-anchor": "middle" }, cell.text),
    ];
  }

  barAt(chart, x) {
    const distance = (bar) => Math.max(this.xOf(bar.from) - x, x - this.xOf(bar.to));
    return chart.bars.reduce((nearest, bar) => (distance(bar) < distance(nearest) ? bar : nearest));
  }

  point(chart, x) {
    const isOnBars = x !== null && x >= 0 && x <= data.plot[0] && chart.bars.length > 0;
    for (const cursor of this.grid.querySelectorAll(".cursor"))
      cursor.setAttribute("d", isOnBars ? `M${x} 0V${data.plot[1]}` : "");
    this.reading.textContent = isOnBars ? this.barAt(chart, x).text : "";
  }
}
