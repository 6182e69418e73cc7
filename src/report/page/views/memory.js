// The board's memory hierarchy, with one launch's traffic on each link.

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const caption = (x, y, style, text) => shape("text", { x, y, class: style }, text);

function part(x, y, width, height, title, ...details) {
  const lines = details.filter(Boolean);
  const top = y + height / 2 + 4 - 8 * lines.length;
  return [
    shape("rect", { x, y, width, height, rx: 6, class: "part" }),
    caption(x + width / 2, top, "title", title),
    ...lines.map((line, index) => caption(x + width / 2, top + 16 * (index + 1), "small", line)),
  ];
}

/** An arrow whose thickness shows `share`. Reads are labelled above, and writes below. */
function link(from, to, y, share, text) {
  const way = Math.sign(to - from);
  const half = share > 0 ? 1 + 5 * Math.sqrt(share) : 0.5;
  const neck = to - 11 * way;
  const outline = [
    [from, -half],
    [neck, -half],
    [neck, -half - 4],
    [to, 0],
    [neck, half + 4],
    [neck, half],
    [from, half],
  ];
  const fill = share === 0 ? "#d0d5dd" : way < 0 ? arithmeticColour : memoryColour;
  return [
    shape("polygon", { points: outline.map(([x, dy]) => `${x},${y + dy}`).join(" "), fill }),
    caption((from + to) / 2, way < 0 ? y - 12 : y + 21, share > 0 ? "" : "small", text),
  ];
}

function hierarchy(kernel) {
  const { board } = profile;
  const { memory } = kernel;
  const seconds = kernel.seconds / kernel.launches;
  const most = largest([
    memory.loads,
    memory.stores,
    memory.linkReads,
    memory.linkWrites,
    memory.dramReads,
    memory.dramWrites,
    memory.textures,
    1,
  ]);
  const bytes = (from, to, y, amount) => link(from, to, y, amount / most, scaled(amount, "B"));
  const both = (near, far, y, reads, writes) => [
    ...bytes(far, near, y - 11, reads),
    ...bytes(near, far, y + 11, writes),
  ];
  const counted = (from, to, y, count, unit) =>
    link(from, to, y, count > 0 ? 0.05 : 0, `${scaled(count, "")} ${unit}`);
  const hits = ([served, asked], what = "hits") => asked > 0 && `${percent(served, asked)} ${what}`;
  const size = (amount) => scaled(amount, "B", 1024);
  const rate = (amount) => scaled(amount / seconds, "B/s");
  const hasTextureCache = board.textureBytes > 0;
  const dramTraffic = memory.dramReads + memory.dramWrites;

  const parts = [
    shape("rect", { x: 0, y: 0, width: 470, height: 380, rx: 10, class: "zone" }),
    caption(235, 20, "small", `Each of ${board.sms} SMs; the figures are their sum`),
    ...part(16, 34, 120, 332, "Threads", "and their registers"),
    ...part(
      296,
      34,
      158,
      84,
      "Shared memory",
      size(board.sharedBytes),
      `${scaled(memory.conflicts, "")} conflicts`,
    ),
    ...counted(296, 136, 65, memory.sharedLoads, "passes"),
    ...counted(136, 296, 87, memory.sharedStores, "passes"),
    ...(board.l1Bytes
      ? part(296, 132, 158, 94, "L1 cache", `${size(board.l1Bytes)} with shared`, hits(memory.l1))
      : part(296, 132, 158, 94, "Coalescer", "there is no L1 cache")),
    ...both(136, 296, 179, memory.loads, memory.stores),
    ...part(
      296,
      240,
      158,
      60,
      hasTextureCache ? "Texture cache" : "Texture unit",
      hasTextureCache ? size(board.textureBytes) : "reads through L1",
      hits(memory.texture),
    ),
    ...bytes(296, 136, 274, memory.textures),
    ...part(296, 314, 158, 52, "Constant cache", hits(memory.constant)),
    ...counted(296, 136, 344, memory.constant[1], "lookups"),
    ...both(470, 620, 179, memory.linkReads, memory.linkWrites),
    caption(545, 240, "small", `Interconnect: ${rate(memory.linkReads + memory.linkWrites)}`),
    ...(board.l2Bytes
      ? part(620, 94, 140, 170, "L2 cache", size(board.l2Bytes), hits(memory.l2))
      : part(620, 94, 140, 170, "Partitions", "L2 holds only textures", hits(memory.l2))),
    ...both(760, 900, 179, memory.dramReads, memory.dramWrites),
    caption(830, 240, "small", rate(dramTraffic)),
    caption(830, 256, "small", `${percent(dramTraffic / seconds, board.bandwidth)} of the peak`),
    ...part(
      900,
      94,
      140,
      170,
      "DRAM",
      size(board.dramBytes),
      `${scaled(board.bandwidth, "B/s")} peak`,
      hits(memory.rows, "row hits"),
    ),
    ...part(900, 314, 140, 52, "Host memory", "mapped"),
    ...bytes(900, 470, 344, memory.host),
  ];
  return shape("svg", { viewBox: "0 0 1042 380", class: "diagram", role: "img" }, ...parts);
}

profileViews.Memory = (kernel) => {
  const { channels } = kernel.memory;
  return [
    card(
      "",
      "Traffic in one launch",
      hierarchy(kernel),
      legend([
        [arithmeticColour, "reads"],
        [memoryColour, "writes and atomics"],
      ]),
    ),
    card(
      "",
      "Bytes through each DRAM channel",
      chart(150, {
        type: "bar",
        data: {
          labels: [...channels.keys()],
          datasets: [{ data: channels, backgroundColor: palette[7] }],
        },
        options: {
          scales: {
            x: { grid: { display: false } },
            y: { min: 0, ticks: { callback: (value) => scaled(value, "B"), maxTicksLimit: 4 } },
          },
        },
      }),
    ),
  ];
};
