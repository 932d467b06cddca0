const PAGE_ROWS = 50, SNIPPET_PX = 64;

function add(parent, tag, text) {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text ?? "";
  return element;
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

// A spreadsheet must not take a name for a formula.
function asCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
}

class Section {
  constructor(data, key) {
    Object.assign(this, data, { key, page: 0, current: null, order: data.rows.map((_, index) => index) });
    this.root = document.body.appendChild(document.getElementById("section").content.firstElementChild.cloneNode(true));
    this.root.id = key;
    add(document.querySelector("nav"), "a", this.instrument).href = `#${key}`;
    try {
      this.verdicts = JSON.parse(localStorage.getItem(key)) ?? {};
    } catch {
      this.verdicts = {}; // A browser may keep nothing for a local file.
    }
    this.describe();
    this.viewer = new Viewer(this.part(".picture"), this.views);
    const [lat, lon] = ["lat", "lon"].map((name) => this.columns.indexOf(name));
    const places = this.rows.map(([cells], index) => ({ index, lat: cells[lat], lon: cells[lon] }));
    this.track = new Track(this.part(".track"), this.tracks, places.filter((place) => place.lat != null), (index) => {
      this.page = Math.floor(this.order.indexOf(index) / PAGE_ROWS);
      this.choose(index);
    });
    this.addControls();
    this.draw();
  }

  part(selector) {
    return this.root.querySelector(selector);
  }

  describe() {
    const total = Object.values(this.totals).reduce((a, b) => a + b, 0);
    const kinds = Object.entries(this.totals).map(([label, count]) => `${count} ${label}`);
    const cut = total > this.rows.length ? `. The table holds the first ${this.rows.length}` : "";
    const settings = Object.entries(this.settings).map(([name, value]) => `${name.replaceAll("_", " ")} ${value}`);
    const troubled = this.inputs.filter((input) => input.status !== "ok");
    this.part("h2").textContent = this.instrument;
    this.part(".totals").textContent = `${counted(total, "finding")}${kinds.length > 1 ? `: ${kinds.join(", ")}` : ""}${cut}`;
    this.part(".method").textContent = `Model ${this.models.join(", ")}. Settings: ${settings.join(", ") || "the defaults"}.`;
    this.part("summary").textContent = counted(this.inputs.length, "input") + (troubled.length ? `, ${troubled.length} not ok` : "");
    this.part("summary").classList.toggle("trouble", troubled.length > 0);
    this.part("details").open = troubled.length > 0 && this.inputs.length <= 10;
    for (const { name, findings, status, notes } of this.inputs) {
      const line = add(this.part(".inputs"), "tr");
      line.classList.toggle("trouble", status !== "ok");
      [name, counted(findings, "finding"), status, notes.join("; ")].forEach((text) => add(line, "td", text));
    }
    this.part(".findings").hidden = !this.rows.length;
  }

  addControls() {
    const heading = add(this.part("thead"), "tr");
    ["", "review"].forEach((name) => add(heading, "th", name));
    this.columns.forEach((name, column) => {
      const cell = add(heading, "th");
      add(cell, "button", name).onclick = () => this.sort(column, cell);
    });
    this.part(".back").onclick = () => this.turn(-1);
    this.part(".next").onclick = () => this.turn(1);
    this.part(".rest").onclick = () => this.judge(this.order.filter((index) => !this.verdicts[index]), "accepted");
    this.part(".save").onclick = () => this.save();
  }

  turn(pages) {
    this.page += pages;
    this.part(".rows").scrollTop = 0;
    this.draw();
  }

  // What is unknown comes last either way.
  sort(column, cell) {
    const sign = cell.ariaSort === "ascending" ? -1 : 1, names = new Intl.Collator("en", { numeric: true });
    this.root.querySelectorAll("th").forEach((other) => (other.ariaSort = null));
    cell.ariaSort = sign > 0 ? "ascending" : "descending";
    this.order.sort((first, second) => {
      const a = this.rows[first][0][column], b = this.rows[second][0][column];
      if (a === null || b === null) return (a === null) - (b === null);
      return sign * (typeof a === "string" ? names.compare(a, b) : a - b);
    });
    this.turn(-this.page);
  }

  choose(index) {
    const [, view, box] = this.rows[index];
    this.current = index;
    if (view !== null) this.viewer.show(view, box);
    this.draw();
    this.part("tr.current").scrollIntoView({ block: "nearest" });
  }

  judge(indices, verdict) {
    indices.forEach((index) => (this.verdicts[index] = verdict));
    try {
      localStorage.setItem(this.key, JSON.stringify(this.verdicts));
    } catch {
      onbeforeunload = () => true; // Then only the saved list keeps them.
    }
    this.draw();
  }

  save() {
    const rows = this.rows.map(([cells], index) => [this.verdicts[index] ?? "unreviewed", ...cells]);
    const text = [["review", ...this.columns], ...rows].map((row) => row.map(asCell).join(",") + "\r\n").join("");
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
    link.download = `${this.instrument}-reviewed.csv`;
    link.click();
  }

  draw() {
    const first = this.page * PAGE_ROWS, shown = this.order.slice(first, first + PAGE_ROWS);
    const count = (wanted) => Object.values(this.verdicts).filter((verdict) => verdict === wanted).length;
    this.part("tbody").replaceChildren(...shown.map((index) => this.line(index)));
    this.part(".page").textContent = `${first + 1} to ${first + shown.length} of ${this.rows.length}`;
    this.part(".back").disabled = !first;
    this.part(".next").disabled = first + PAGE_ROWS >= this.rows.length;
    this.part(".reviewed").textContent = `${count("accepted")} accepted, ${count("rejected")} rejected`;
    this.track.draw(this.verdicts, this.current);
  }

  line(index) {
    const [cells, view, box] = this.rows[index], line = document.createElement("tr");
    line.className = `${this.verdicts[index] ?? ""} ${index === this.current ? "current" : ""}`;
    line.onclick = () => this.choose(index);
    const [snippet, review] = [add(line, "td"), add(line, "td")];
    if (view !== null) {
      const frame = add(snippet, "div"), image = add(frame, "img");
      frame.className = "snippet";
      image.src = addressOf(this.views[view]);
      image.style.transform = transformOf(framing(box, SNIPPET_PX, SNIPPET_PX, 40));
    }
    for (const [word, verdict] of [["Accept", "accepted"], ["Reject", "rejected"]]) {
      const button = add(review, "button", word), isSet = this.verdicts[index] === verdict;
      button.ariaPressed = isSet;
      button.onclick = (event) => {
        event.stopPropagation();
        this.judge([index], isSet ? undefined : verdict);
      };
    }
    cells.forEach((value) => add(line, "td", value ?? "-"));
    return line;
  }
}

const report = JSON.parse(document.getElementById("data").textContent);
report.sections.forEach((data, number) => new Section(data, `run-${report.identity}-${number}`));
