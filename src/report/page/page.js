
// The page around the charts. A link is anything with `node`, its row of the tree, and `marks`, its place in the charts.

function barStyle(parts) {
  let end = 0;
  const stops = parts.map(([color, percent]) => `${themed(color)} ${end}% ${(end += percent)}%`);
  return `background:linear-gradient(90deg,${stops},transparent ${end}%) 0 50%/100% 80% no-repeat`;
}

// Scrolls the list alone, and not the page around it.
function reveal(list, element) {
  const offset = element.getBoundingClientRect().top - list.getBoundingClientRect().top;
  if (offset < element.offsetHeight || offset > list.clientHeight - element.offsetHeight)
    list.scrollTop += offset - list.clientHeight / 2;
}

class Tree {
  constructor(onPick) {
    this.nodes = new Map(data.tree.nodes.map((node) => [node.node, node]));
    for (const node of this.nodes.values()) {
      const parent = this.nodes.get(node.parent);
      node.depth = parent ? parent.depth + 1 : 0;
      if (parent) parent.hasChildren = true;
    }
    const rows = data.tree.nodes.map((node) => (node.element = this.rowOf(node, onPick)));
    this.list = html("div", { class: "scroll" }, rows);
    const header = html("div", { class: "bar muted" }, html("span", {}, "Module"), html("span", {}, data.tree.title));
    this.element = html("nav", { class: "tree", "aria-label": "Modules" }, header, this.list);
    this.refresh();
  }

  rowOf(node, onPick) {
    const toggle = () => {
      node.is_open = !node.is_open;
      this.refresh();
    };
    const type = node.type !== node.name && html("span", { class: "muted" }, ` ${node.type}`);
    return html(
      "div",
      { class: "node", style: `padding-left:${10 * node.depth}px` },
      node.hasChildren ? html("button", { class: "twist", click: toggle }) : html("span", { class: "twist" }),
      html("button", { class: "name", title: `${node.name} ${node.type}`, click: () => onPick(node) }, node.name, type),
      html("span", { class: "share", style: barStyle([[data.tree.color, node.share ?? 0]]) }, node.text),
    );
  }

  refresh() {
    for (const node of this.nodes.values()) {
      const parent = this.nodes.get(node.parent);
      node.element.hidden = parent !== undefined && (parent.element.hidden || !parent.is_open);
      if (!node.hasChildren) continue;
      node.element.firstChild.textContent = node.is_open ? "▾" : "▸";
      node.element.firstChild.setAttribute("aria-label", `${node.is_open ? "Close" : "Open"} ${node.name}`);
    }
  }

  // A huge tree lists only its costliest modules, so this may be a parent.
  nodeFor(row) {
    return data.tree.nodes.findLast((node) => node.node <= row && row < node.end);
  }

  show(chosen) {
    for (const node of this.nodes.values()) {
      node.element.classList.toggle("chosen", node === chosen);
      node.is_open ||= chosen !== undefined && node.node < chosen.node && chosen.node < node.end;
    }
    this.refresh();
    if (chosen) reveal(this.list, chosen.element);
  }
}

class Sheets {
  constructor(onPick) {
    this.onPick = onPick;
    this.tabs = data.sheets.map((sheet) => html("button", { role: "tab", click: () => this.open(sheet) }, sheet.title));
    const name = "Filter by name";
    this.filter = html("input", { type: "search", placeholder: name, "aria-label": name, input: () => this.draw() });
    this.list = html("div", { class: "scroll" });
    this.footer = html("p", { class: "footer" });
    const bar = html("div", { class: "bar", role: "tablist" }, this.tabs, this.filter);
    this.element = html("div", { class: "sheets" }, bar, this.list, this.footer);
    for (const sheet of data.sheets)
      sheet.sort = { column: sheet.fields.findIndex(({ name }) => name === sheet.sorted_by), isDescending: true };
    this.open(data.sheets[0]);
  }

  open(sheet) {
    this.sheet = sheet;
    this.tabs.forEach((tab, at) => tab.setAttribute("aria-selected", data.sheets[at] === sheet));
    this.list.scrollTop = 0;
    this.draw();
  }

  sortBy(column) {
    const { sort, fields } = this.sheet;
    this.sheet.sort = { column, isDescending: sort.column === column ? !sort.isDescending : !fields[column].is_text };
    this.draw();
    this.list.querySelector("th[aria-sort] button").focus();
  }

  // Every word must be in one of the row's names, and a star stands for any text.
  matchingRows() {
    const patternOf = (word) => new RegExp(word.replace(/[^\w*]/g, "\\$&").replace(/\*+/g, ".*"), "i");
    const patterns = this.filter.value.split(/\s+/).map(patternOf);
    const namesOf = (row) => row.texts.filter((_, at) => this.sheet.fields[at].is_text);
    return this.sheet.rows.filter((row) => patterns.every((pattern) => pattern.test(namesOf(row).join("\n"))));
  }

  // What was not measured goes last in either direction.
  sorted(rows) {
    const { column, isDescending } = this.sheet.sort;
    if (column < 0) return rows;
    const isText = this.sheet.fields[column].is_text;
    const keyOf = (row) => (isText ? row.texts[column] || null : row.numbers[column]);
    const order = isText ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
    const known = rows.filter((row) => keyOf(row) !== null);
    known.sort((a, b) => order(keyOf(a), keyOf(b)) * (isDescending ? -1 : 1));
    return [...known, ...rows.filter((row) => keyOf(row) === null)];
  }

  headerOf(field, column) {
    const { sort } = this.sheet;
    const order = sort.column !== column ? null : sort.isDescending ? "descending" : "ascending";
    const button = html("button", { title: field.help, click: () => this.sortBy(column) }, field.title);
    return html("th", { class: field.is_text ? "text" : null, "aria-sort": order }, button);
  }

  cellOf(row, column, largest) {
    const field = this.sheet.fields[column];
    if (field.is_text) return html("td", { class: "text", "data-name": field.name }, row.texts[column]);
    if (!row.texts[column]) return html("td", { class: "muted", title: "Not measured" }, "–");
    const [whole, backward] = [row.numbers[column], row.backward_ns].map((number) => (100 * number) / largest);
    const isTime = field.name === "total_time_ns";
    const parts = isTime ? [[row.time_color, whole - backward], [data.backward_color, backward]] : [[field.bar, whole]];
    return html("td", { style: field.bar && largest > 0 ? barStyle(parts) : null }, row.texts[column]);
  }

  draw() {
    const { fields, rows, footer } = this.sheet;
    const largest = fields.map((_, column) => Math.max(...rows.map((row) => row.numbers[column] ?? 0)));
    this.rows = this.sorted(this.matchingRows());
    for (const row of this.rows) {
      const pick = () => row.marks && this.onPick(row);
      const events = { click: pick, keydown: (event) => event.key === "Enter" && pick() };
      row.element ??= html("tr", { tabindex: 0, ...events }, fields.map((_, at) => this.cellOf(row, at, largest[at])));
    }
    const head = html("thead", {}, html("tr", {}, fields.map((field, column) => this.headerOf(field, column))));
    this.list.replaceChildren(html("table", {}, head, html("tbody", {}, this.rows.map((row) => row.element))));
    const matches = `${this.rows.length} of ${rows.length} rows have these words in a name. Sort a column to find amounts.`;
    this.footer.textContent = this.rows.length < rows.length ? matches : footer;
    this.show(this.link, this.node);
  }

  show(link, node) {
    [this.link, this.node] = [link, node];
    const isRelated = (row) => node !== undefined && row.node !== null && node.node <= row.node && row.node < node.end;
    const isOwn = this.sheet.rows.includes(link);
    for (const row of this.rows) row.element.className = row === link ? "chosen" : !isOwn && isRelated(row) ? "related" : "";
  }
}

function findingOf({ text, action, links }, onPick) {
  const buttons = links.map((link) => html("button", { class: "link", click: () => onPick(link) }, link.label));
  return html("p", {}, `${text} `, html("span", { class: "muted" }, action), buttons);
}

function headlineOf(onPick) {
  const tileOf = ({ value, caption, parts }) =>
    html("div", {}, html("b", {}, value), caption, html("div", { class: "muted" }, parts));
  const first = (data.findings ?? []).map((finding) => findingOf(finding, onPick));
  const others = first.splice(3);
  const more = html("summary", {}, others.length === 1 ? "1 more finding" : `${others.length} more findings`);
  const [answer, ...reasons] = data.verdict.split(/(?<=\. )/);
  return [
    html("h1", {}, data.title),
    data.verdict && html("p", { class: "verdict" }, html("b", {}, answer), reasons),
    data.code && html("pre", { class: "code" }, data.code),
    data.notes.map((note) => html("p", { class: "muted" }, note)),
    html("div", { class: "tiles" }, data.tiles?.map(tileOf)),
    data.warnings?.map((warning) => html("p", { class: "warning" }, warning)),
    html("div", { class: "findings" }, first, others.length > 0 && html("details", {}, more, others)),
  ];
}

function factsOf() {
  const lines = data.facts.map(([label, text]) => [html("dt", {}, label), html("dd", {}, text)]);
  return html("details", {}, html("summary", {}, "How this was measured, and all headline figures"), html("dl", {}, lines));
}

function start() {
  let chosen = null;
  const pick = (link) => {
    chosen = link === chosen ? null : link;
    const node = chosen && chosen.node !== null ? tree.nodeFor(chosen.node) : undefined;
    tree.show(node);
    sheets.show(chosen, node);
    charts?.mark(chosen?.marks);
    const related = sheets.list.querySelector(".related");
    if (related) reveal(sheets.list, related);
  };
  const tree = data.tree && new Tree(pick);
  const sheets = new Sheets(pick);
  const charts = data.pictures?.length ? new Charts((module) => pick(tree.nodeFor(data.tree_row_of_module[module]))) : null;
  const explorer = html("div", { class: tree ? "explorer" : "explorer alone" }, tree?.element, sheets.element);
  const maker = html("p", { class: "muted" }, `Made with ${data.maker}.`);
  filled(document.body, {}, [headlineOf(pick), explorer, charts?.element, data.facts && factsOf(), maker]);
}

start();
