// Opens a citation's source at its lines. Only the rows in sight exist, so any length scrolls alike.

const ROW = Math.round(1.25 * parseFloat(getComputedStyle(document.documentElement).fontSize));
const PAGE = 200;
const READ_AHEAD = 60;
const PAGES_KEPT = 50;
// Browsers cap an element's height, Firefox near 17 million pixels. Past this, a pixel stands for more.
const TALLEST = 8_000_000;
const KEYS = [
  ["↑ ↓ PgUp PgDn Home End", "scroll"], ["/", "search"], ["n N", "next, previous"], ["g", "go to line"],
  ["c", "cited lines"], ["Esc", "close"],
];

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

class ServedLines {
  low = 1;
  #pages = new Map();
  #asked = new Map();
  #found = {};

  constructor(flight, { quote, ...place }) {
    this.address = `/flights/${flight}/source`;
    this.place = Object.fromEntries(Object.entries(place).filter(([, value]) => value !== null));
  }

  async #get(path, query) {
    const address = `${this.address}${path}?${new URLSearchParams({ ...this.place, ...query })}`;
    const reply = await fetch(address, { headers: { Accept: "application/json" } }).catch(() => null);
    const body = await reply?.json().catch(() => null);
    if (reply?.ok && body) return body;
    throw new Error(body?.detail ?? "The server did not answer: reload the page and try again.");
  }

  async #fetch(page) {
    const { lines, total, about } = await this.#get("", { start: page * PAGE + 1, count: PAGE });
    Object.assign(this, { high: total, total, about });
    this.#pages.set(page, lines);
    if (this.#pages.size > PAGES_KEPT) this.#pages.delete(this.#pages.keys().next().value);
  }

  load(first, last) {
    const loads = [];
    for (let page = Math.floor((first - 1) / PAGE); page * PAGE < last; page++) {
      if (this.#pages.has(page)) continue;
      if (!this.#asked.has(page)) this.#asked.set(page, this.#fetch(page).finally(() => this.#asked.delete(page)));
      loads.push(this.#asked.get(page));
    }
    return Promise.all(loads);
  }

  text(n) {
    // Of a very long line, a search brings the stretch that holds its match.
    if (n === this.#found.line) return this.#found.text;
    return this.#pages.get(Math.floor((n - 1) / PAGE))?.[(n - 1) % PAGE];
  }

  async find(words, start, backwards) {
    this.#found = await this.#get("/find", { words, start, backwards });
    return this.#found.line;
  }
}

// What an export carries, or a quote whose source is gone.
class HeldLines {
  constructor({ start, lines = [], total, about, detail }) {
    Object.assign(this, { low: start, high: start + lines.length - 1, lines, total, about, detail });
  }

  async load() {
    if (this.detail) throw new Error(this.detail);
  }

  text(n) {
    return this.lines[n - this.low];
  }

  async find(words, start, backwards) {
    const found = this.lines.flatMap((text, at) => (text.toLowerCase().includes(words.toLowerCase()) ? this.low + at : []));
    if (backwards) found.reverse();
    return found.find((n) => (backwards ? n <= start : n >= start)) ?? found[0];
  }
}

class Viewer {
  top = 0;
  words = "";
  searches = 0;
  loading = false;

  constructor(name, cited) {
    this.cited = cited;
    this.current = cited.first;
    this.about = element("p", { className: "muted small" }, "Loading…");
    this.note = element("p", { className: "note warn", role: "alert", hidden: true });
    this.status = element("span", { className: "muted small", role: "status" });
    this.search = element("input", { type: "search", placeholder: "Search", ariaLabel: "Search", maxLength: 200 });
    this.jump = element("input", { inputMode: "numeric", placeholder: "Go to line", ariaLabel: "Go to line", size: 8 });
    this.rows = element("div", { className: "rows" });
    this.pane = element("div", { className: "pane" }, this.rows);
    this.track = element("div", { className: "track" }, this.pane);
    this.scroller = element("div", { className: "lines", tabIndex: 0, role: "region", ariaLabel: "Lines", autofocus: true }, this.track);
    const button = (ariaLabel, text, onclick) => element("button", { type: "button", ariaLabel, title: ariaLabel, onclick }, text);
    this.tools = element("div", { className: "row tools", inert: true },
      this.search,
      button("Previous match", "↑", () => this.find(true)),
      button("Next match", "↓", () => this.find(false)),
      this.jump,
      button("Back to the cited lines", "Cited", () => this.show(cited.first)),
      this.status);
    this.tools.querySelector("button:last-of-type").hidden = !cited.quote;
    const heading = element("div", {}, element("h2", { className: "mono" }, name), this.about);
    const header = element("header", {}, heading, button("Close", "Close", () => this.dialog.close()));
    const keys = element("footer", { className: "row muted small wide-only" },
      ...KEYS.map(([names, does]) => element("span", {}, ...names.split(" ").map((key) => element("kbd", {}, key)), does)));
    this.dialog = element("dialog", { className: "viewer", ariaLabel: name }, header, this.note, this.tools, this.scroller, keys);
  }

  async open(lines) {
    document.body.append(this.dialog);
    this.dialog.onclose = () => this.dialog.remove();
    this.dialog.onmousedown = (event) => event.target === this.dialog && this.dialog.close();
    this.dialog.showModal();
    const { first, quote } = this.cited;
    try {
      await lines.load(Math.max(first - 30, 1), first + 60);
    } catch (error) {
      this.warn(error);
      lines = new HeldLines({ start: first, lines: quote.split("\n"), about: quote ? "The stored quote" : "" });
    }
    this.lines = lines;
    this.count = lines.high - lines.low + 1;
    const [low, high, total] = [lines.low, lines.high, lines.total ?? 0].map((n) => n.toLocaleString("en"));
    const extent = this.count === lines.total ? `${total} line${lines.total === 1 ? "" : "s"}` : `lines ${low} to ${high} of ${total}`;
    this.about.textContent = lines.total ? `${lines.about} · ${extent}` : lines.about;
    const held = lines.total ? `${extent}. This export holds no others.` : "the stored quote. The rest was not searched.";
    this.noMatch = this.count === lines.total ? "No match" : `Not in ${held}`;
    this.track.style.height = `${Math.min(this.count * ROW, TALLEST)}px`;
    this.scroller.style.setProperty("--row", `${ROW}px`);
    this.rows.style.setProperty("--digits", `${String(lines.high).length}ch`);
    this.tools.inert = false;
    this.listen();
    this.show(first);
  }

  listen() {
    const { scroller } = this;
    scroller.onscroll = () => {
      // A position that was set here is exact, and the scroll bar's is rounded.
      if (scroller.scrollTop === this.placed) return;
      this.placed = null;
      this.top = clamp(scroller.scrollTop / this.travel, 0, 1) * this.lastTop;
      this.draw();
    };
    if (this.count * ROW > TALLEST) {
      scroller.addEventListener("wheel", (event) => {
        if (event.ctrlKey || event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) return;
        event.preventDefault();
        this.scroll(this.top + event.deltaY * [1 / ROW, 1, this.inSight][event.deltaMode]);
      }, { passive: false });
    }
    this.dialog.onkeydown = (event) => {
      const action = this.action(event);
      if (action) event.preventDefault();
      action?.();
    };
    new ResizeObserver(() => this.dialog.open && this.scroll(this.top)).observe(scroller);
  }

  action({ key, target, shiftKey, ctrlKey, metaKey, altKey }) {
    if (ctrlKey || metaKey) return key === "f" ? () => this.search.select() : null;
    if (key === "Escape" && target.matches("input")) return () => this.scroller.focus();
    if (target === this.search) return key === "Enter" ? () => this.find(shiftKey) : null;
    if (target === this.jump) return key === "Enter" ? () => this.go() : null;
    const by = (rows) => () => this.scroll(Math.round(this.top + rows));
    return altKey ? null : {
      ArrowDown: by(1), ArrowUp: by(-1), PageDown: by(this.inSight - 1), PageUp: by(1 - this.inSight),
      Home: by(-this.count), End: by(this.count),
      "/": () => this.search.select(), g: () => this.jump.select(), c: () => this.show(this.cited.first),
      n: () => this.find(false), N: () => this.find(true),
    }[key];
  }

  get inSight() { return this.scroller.clientHeight / ROW; }
  get lastTop() { return Math.max(this.count - this.inSight, 0); }
  get travel() { return Math.max(this.scroller.scrollHeight - this.scroller.clientHeight, 1); }

  scroll(top) {
    this.top = clamp(top, 0, this.lastTop);
    this.scroller.scrollTop = (this.top / (this.lastTop || 1)) * this.travel;
    this.placed = this.scroller.scrollTop;
    this.draw();
  }

  show(n) {
    this.current = clamp(n, this.lines.low, this.lines.high);
    this.scroller.scrollLeft = 0;
    this.scroll(this.current - this.lines.low - Math.floor(this.inSight / 3));
  }

  reveal(mark) {
    const { left, width } = this.scroller.getBoundingClientRect();
    const box = mark?.getBoundingClientRect();
    if (box?.right > left + width - 20) this.scroller.scrollLeft = box.left - left - width / 3;
  }

  go() {
    const typed = this.jump.value.replace(/[\s,]/g, "");
    if (!/^\d+$/.test(typed)) return void (this.status.textContent = "Type a line's number.");
    this.show(Number(typed));
    this.status.textContent = `Line ${this.current.toLocaleString("en")}`;
    this.scroller.focus();
  }

  async find(backwards) {
    const words = (this.words = this.search.value);
    if (!words) return this.draw();
    this.status.textContent = "Searching…";
    const search = ++this.searches;
    try {
      const line = await this.lines.find(words, this.current + (backwards ? -1 : 1), backwards);
      if (search !== this.searches) return;
      this.status.textContent = line ? `Found on line ${line.toLocaleString("en")}` : this.noMatch;
      if (!line) return this.draw();
      await this.lines.load(line, line);
      this.show(line);
      this.reveal(this.rows.querySelector(".current mark"));
    } catch (error) {
      this.status.textContent = "";
      this.warn(error);
    }
  }

  draw() {
    const { lines } = this;
    const first = lines.low + Math.floor(this.top);
    const last = Math.min(first + Math.ceil(this.inSight), lines.high);
    const numbers = Array.from({ length: last - first + 1 }, (_, at) => first + at);
    this.pane.style.height = `${Math.min(this.inSight, this.count) * ROW}px`;
    // Never narrower than it was, or scrolling past a long line would throw the view back to the left.
    this.rows.style.minWidth = `${this.scroller.scrollLeft + this.scroller.clientWidth}px`;
    this.rows.style.translate = `0 ${-Math.round((this.top % 1) * ROW)}px`;
    this.rows.replaceChildren(...numbers.map((n) => this.row(n)));
    const absent = (n) => lines.text(n) === undefined;
    const ahead = [Math.max(first - READ_AHEAD, lines.low), Math.min(last + READ_AHEAD, lines.high)];
    this.scroller.ariaBusy = numbers.some(absent);
    if ([...numbers, ...ahead].some(absent)) this.fill(...ahead);
  }

  // One load at a time, so that dragging the scroll bar does not ask for every page that it passes.
  async fill(first, last) {
    if (this.loading) return;
    this.loading = true;
    const loaded = await this.lines.load(first, last).catch((error) => this.warn(error));
    this.loading = false;
    if (!loaded?.length) return;
    this.note.hidden = true;
    this.draw();
  }

  row(n) {
    const text = this.lines.text(n) ?? "";
    const row = element("div", {}, element("i", {}, n), element("span", {}, ...this.marked(text)));
    row.classList.toggle("cited", Boolean(this.cited.quote) && n >= this.cited.first && n <= this.cited.last);
    row.classList.toggle("current", n === this.current);
    if (n === this.current) row.ariaCurrent = "location";
    if (this.cited.source === "diff" && /^[+-]/.test(text)) row.classList.add(text[0] === "+" ? "added" : "removed");
    return row;
  }

  marked(text) {
    if (!this.words) return [text];
    const pattern = new RegExp(`(${this.words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
    return text.split(pattern).map((piece, at) => (at % 2 ? element("mark", {}, piece) : piece));
  }

  warn(error) {
    Object.assign(this.note, { textContent: error.message, hidden: false });
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-cite]");
  if (!button) return;
  const { cite, flight } = button.dataset;
  const cited = JSON.parse(cite);
  const carried = document.getElementById("excerpts");
  const lines = carried
    ? new HeldLines(JSON.parse(carried.textContent)[cite] ?? { detail: cited.quote ? "This export holds only the quote." : "In this export, open the result in the trace." })
    : new ServedLines(flight ?? location.pathname.split("/")[2], cited);
  new Viewer(button.textContent, cited).open(lines);
});
