// One SM, clock by clock. `Passage` mirrors the struct of that name in study/pipeline.h.

const lanesInWarp = 32;
const stageStyles = {
  F: ["#e5d9c8", "fetch"],
  D: ["#f2cf63", "decode"],
  "-": ["#f4f6f9", "waits to issue"],
  R: ["#6fc79b", "issue and operand read"],
  E: ["#b9d0f5", "execute"],
  W: ["#f0a04b", "write-back"],
};

class Passage {
  constructor(row, code) {
    let instruction;
    [
      this.waitsFrom,
      this.fetch,
      this.read,
      this.writeBack,
      instruction,
      this.warp,
      this.block,
      this.scheduler,
      this.lanes,
      this.unit,
      this.group,
      this.busy,
      this.waits,
    ] = row;
    this.text = code.instructions[instruction][0];
  }

  stageAt(clock) {
    if (clock < this.fetch || clock > this.writeBack) return "";
    if (clock >= this.read) return clock === this.read ? "R" : clock === this.writeBack ? "W" : "E";
    return clock === this.fetch ? "F" : clock === this.fetch + 1 ? "D" : "-";
  }

  /** Its warp's states up to and including its issue, each with a first clock and a length. */
  *spans() {
    let from = this.waitsFrom;
    for (let at = 0; at < this.waits.length; at += 2) {
      yield [profile.board.states[this.waits[at]], from, this.waits[at + 1]];
      from += this.waits[at + 1];
    }
    yield [profile.board.states[0], this.read, 1];
  }

  spanAt(clock) {
    return [...this.spans()].find(([, from, length]) => from <= clock && clock < from + length);
  }

  lanesAt(clock) {
    if (clock < this.read || clock >= this.read + this.busy) return null;
    const steps = 2 ** Math.floor(Math.log2(this.busy));
    const step = Math.min(clock - this.read, steps - 1);
    const [first, end] = [step, step + 1].map((each) => Math.floor((each * lanesInWarp) / steps));
    return [first, Math.max(end, first + 1) - 1];
  }
}

function laneMask(lanes, [first, last] = [0, lanesInWarp - 1]) {
  const cells = Array.from({ length: lanesInWarp }, (_, lane) =>
    element(
      !((lanes >>> lane) & 1) ? "span" : lane >= first && lane <= last ? "span.now" : "span.on",
    ),
  );
  return withProperties(element("span.lanes", cells), {
    title: lanes.toString(16).padStart(8, "0"),
  });
}

const codeCell = (passage) =>
  withProperties(element("code", shortened(passage.text, 38)), { title: passage.text });

function schedulerTable(passages, clock) {
  const rows = Array.from({ length: profile.board.schedulers }, (_, scheduler) => {
    const picks = passages.filter((each) => each.read === clock && each.scheduler === scheduler);
    if (picks.length === 0)
      return [[`${scheduler}`, "", "", element("span.faint", "issues nothing")]];
    return picks.map((pick) => [
      `${scheduler}`,
      `w${pick.warp}`,
      laneMask(pick.lanes),
      codeCell(pick),
    ]);
  });
  return table(
    [["Scheduler"], ["Picks"], ["Lane mask"], ["Instruction"]],
    rows.flat(),
    ".dense.clipped",
  );
}

function unitTable(passages, clock, usedUnits) {
  const rows = usedUnits.flatMap((unit) => {
    const [name, groups] = profile.board.units[unit];
    return Array.from({ length: groups }, (_, group) => {
      const label = groups > 1 ? `${name} ${group}` : name;
      const holder = passages.findLast(
        (each) => each.unit === unit && each.group === group && each.lanesAt(clock),
      );
      if (!holder) return [element("span.faint", label), "", "", ""];
      const lanes = holder.lanesAt(clock);
      return [
        label,
        `w${holder.warp}`,
        [laneMask(holder.lanes, lanes), ` ${lanes.join("–")}`],
        codeCell(holder),
      ];
    });
  });
  const shown = rows.length <= 8 ? rows : rows.filter(([, holder]) => holder);
  return table(
    [["Lane group"], ["Holds"], ["Lanes in this clock"], ["Instruction"]],
    shown,
    ".dense.clipped",
  );
}

function warpTable(passages, clock) {
  const next = new Map();
  for (const passage of passages)
    if (!next.has(passage.warp) && passage.spanAt(clock)) next.set(passage.warp, passage);
  const rows = [...next.values()]
    .sort((a, b) => a.warp - b.warp)
    .map((passage) => {
      const [state] = passage.spanAt(clock);
      const doing = passage.read === clock ? element("b", "issues") : state.awaits;
      return [
        `w${passage.warp}`,
        `${passage.block}`,
        [swatch(stateColour(state)), doing],
        codeCell(passage),
      ];
    });
  return table([["Warp"], ["Block"], ["Waits for"], ["Next instruction"]], rows, ".dense.clipped");
}

/** The instructions that issue around `clock`, and the stage of each in each clock. */
function stageTable(passages, clock) {
  const [shownClocks, shownRows] = [76, 16];
  const start = clock - Math.floor(shownClocks / 2);
  const near = passages.filter(
    (each) => each.writeBack >= start && each.fetch < start + shownClocks,
  );
  const firstRow = Math.max(0, near.findLastIndex((each) => each.read <= clock) - 0.75 * shownRows);
  const rows = near.slice(firstRow, firstRow + shownRows).map((passage) => {
    const cells = Array.from({ length: shownClocks }, (_, column) => {
      const stage = passage.stageAt(start + column);
      const cell = element(
        start + column === clock ? "span.current" : "span",
        stage === "-" ? "·" : stage,
      );
      return stage ? withBackground(cell, stageStyles[stage][0]) : cell;
    });
    return [codeCell(passage), `w${passage.warp}`, element("div.stages", cells)];
  });
  return table([[""], [""], [""]], rows, ".dense.stages-table");
}

/** A row for each warp and a column for each clock, coloured by the warp's state. */
class ClockMap {
  static margin = 34;
  static columnWidth = 7;

  constructor(warps) {
    this.rowHeight = Math.max(4, Math.min(14, Math.floor(200 / warps)));
    this.warps = warps;
    this.canvas = element("canvas.clocks");
    this.canvas.style.height = `${warps * this.rowHeight + 18}px`;
    this.start = 0;
  }

  get columns() {
    return Math.floor((this.canvas.clientWidth - ClockMap.margin) / ClockMap.columnWidth);
  }

  clockAt(pixel) {
    return this.start + Math.floor((pixel - ClockMap.margin) / ClockMap.columnWidth);
  }

  draw(passages, clock, first) {
    const { canvas, rowHeight, columns } = this;
    const { margin, columnWidth } = ClockMap;
    if (clock < this.start || clock >= this.start + columns)
      this.start = Math.max(first, clock - Math.floor(columns / 2));
    const pixelOf = (each) =>
      margin + columnWidth * Math.max(0, Math.min(each - this.start, columns));
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    for (const passage of passages) {
      if (passage.read < this.start || passage.waitsFrom > this.start + columns) continue;
      for (const [state, from, length] of passage.spans()) {
        context.fillStyle = stateColour(state);
        context.fillRect(
          pixelOf(from),
          passage.warp * rowHeight,
          pixelOf(from + length) - pixelOf(from),
          rowHeight - 1,
        );
      }
    }
    const bottom = this.warps * rowHeight;
    Object.assign(context, {
      fillStyle: "#667085",
      font: `10px ${Chart.defaults.font.family}`,
      textBaseline: "top",
    });
    for (let warp = 0; warp < this.warps; warp += Math.ceil(12 / rowHeight))
      context.fillText(`w${warp}`, 0, warp * rowHeight);
    for (let each = Math.ceil(this.start / 20) * 20; each < this.start + columns - 4; each += 20)
      context.fillText(each, pixelOf(each), bottom + 4);
    Object.assign(context, { strokeStyle: "#1c2430", lineWidth: 1.5 });
    context.strokeRect(pixelOf(clock), 0.75, columnWidth, bottom - 1);
  }
}

profileViews.Pipeline = (kernel) => {
  if (!kernel.code) return noDetail();
  if (!kernel.pipeline)
    return [
      card(
        "",
        null,
        note("SM 0 issued nothing of this kernel in the window. Try a lower --pipeline-start."),
      ),
    ];
  const { first, last, busy } = kernel.pipeline;
  const passages = kernel.pipeline.passages.map((row) => new Passage(row, kernel.code));
  const usedUnits = [...new Set(passages.map((each) => each.unit))].sort();
  const usedStates = new Set(passages.flatMap((each) => [...each.spans()].map(([state]) => state)));
  const map = new ClockMap(largest(passages.map((each) => each.warp)) + 1);
  const [schedulers, units, warps, stages] = Array.from({ length: 4 }, () => element("div"));

  let clock = busy;
  const input = (type) =>
    withProperties(element("input"), {
      type,
      min: first,
      max: last,
      ariaLabel: "Clock",
      onchange: (event) => go(event.target.valueAsNumber),
    });
  const [slider, field] = [input("range"), input("number")];
  slider.oninput = slider.onchange;
  function go(wanted) {
    slider.value = field.value = clock = Math.max(first, Math.min(Math.round(wanted) || 0, last));
    const live = passages.filter(
      (each) => each.waitsFrom <= clock && clock <= each.read + each.busy,
    );
    map.draw(passages, clock, first);
    schedulers.replaceChildren(schedulerTable(live, clock));
    units.replaceChildren(unitTable(live, clock, usedUnits));
    warps.replaceChildren(warpTable(live, clock));
    stages.replaceChildren(stageTable(passages, clock));
  }
  const button = (id, text, target) =>
    withProperties(element("button", text), { id, onclick: () => go(target()) });
  map.canvas.onclick = (event) => go(map.clockAt(event.offsetX));
  document.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && !event.target.matches("input, select"))
      go(clock + step * (event.shiftKey ? 10 : 1));
  };
  whenShown.push(() => go(clock));

  const controls = element(
    "div.controls",
    element("b", "SM 0, clock"),
    field,
    button("back", "← Back", () => clock - 1),
    button("step", "Step →", () => clock + 1),
    button(
      "next-issue",
      "Next issue",
      () => passages.find((each) => each.read > clock)?.read ?? last,
    ),
    slider,
  );
  return [
    card(
      "",
      null,
      controls,
      map.canvas,
      legend(
        [...usedStates].map((state) => [stateColour(state), `${state.plain} (${state.name})`]),
      ),
    ),
    card(".half", "Schedulers and units", element("div.scrolled", schedulers, element("p"), units)),
    card(".half", "Warps", element("div.scrolled", warps)),
    card(
      "",
      "Stages",
      stages,
      legend(
        Object.entries(stageStyles).map(([letter, [colour, name]]) => [
          colour,
          `${letter === "-" ? "·" : letter} ${name}`,
        ]),
      ),
    ),
  ];
};
