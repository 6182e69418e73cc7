// Source, PTX and machine code side by side. A click on a line marks its counterparts.

/**
 * Each of `lines` is a heading, or a key, a number and a text. `keyOf` gives the key of the line
 * that an instruction belongs to.
 */
function listing(title, lines, instructions, keyOf, choose) {
  const cycles = new Map();
  for (const instruction of instructions)
    cycles.set(keyOf(instruction), (cycles.get(keyOf(instruction)) ?? 0) + instruction.cycles);
  const most = largest([...cycles.values()]) || 1;
  const rows = new Map();
  const box = element(
    "div.rows.mono",
    lines.map(({ heading, key, number, text }) => {
      if (heading) return element("div.heading", heading);
      const spent = cycles.get(key) ?? 0;
      const cost = element("b", spent >= 0.5 ? grouped(spent) : "");
      cost.style.setProperty("--share", `${(100 * spent) / most}%`);
      const row = element("div", cost, element("i", String(number)), element("span", text));
      row.onclick = () =>
        choose(
          instructions.filter((instruction) => keyOf(instruction) === key),
          box,
        );
      rows.set(key, row);
      return row;
    }),
  );
  const node = card(".listing", [element("span", title), element("span", "cycles a launch")], box);
  return {
    node,
    mark(chosen, clicked) {
      for (const row of box.querySelectorAll(".chosen")) row.classList.remove("chosen");
      const marked = chosen.map((instruction) => rows.get(keyOf(instruction))).filter(Boolean);
      for (const row of marked) row.classList.add("chosen");
      if (marked.length && clicked !== box)
        box.scrollTop = marked[0].offsetTop - box.clientHeight / 3;
    },
  };
}

profileViews.Code = (kernel) => {
  if (!kernel.code) return noDetail();
  const { files, ptx } = kernel.code;
  const instructions = kernel.code.instructions.map(
    ([text, file, line, ptxLine, cycles], index) => ({
      index,
      text,
      cycles,
      ptxLine,
      source: `${file}:${line}`,
    }),
  );
  const sourceLines = files.flatMap(({ path, lines }, file) => [
    { heading: path },
    ...lines.flatMap(([number, text], at) => [
      ...(at > 0 && lines[at - 1][0] !== number - 1 ? [{ heading: "⋯" }] : []),
      { key: `${file}:${number}`, number, text },
    ]),
  ]);
  const ptxLines = ptx
    .filter(([, text]) => !/^\s*(\.loc\b|$)/.test(text))
    .map(([number, text]) => ({ key: number, number, text: text.trim().replace(/\s+/g, " ") }));
  const machineLines = instructions.map(({ index, text }) => ({ key: index, number: index, text }));

  const choose = (chosen, clicked) => {
    for (const each of listings) each.mark(chosen, clicked);
  };
  const make = (title, lines, missing, keyOf) =>
    listing(title, lines.length ? lines : [{ heading: missing }], instructions, keyOf, choose);
  const listings = [
    make("Source", sourceLines, "For source lines, build with -lineinfo.", (each) => each.source),
    make("PTX", ptxLines, "The binary holds no PTX for this code.", (each) => each.ptxLine),
    make(
      kernel.isSass ? "NVIDIA's machine code" : "Heddle's machine code",
      machineLines,
      "None",
      (each) => each.index,
    ),
  ];

  const { file, line } = kernel.lines[0] ?? {};
  const costliest = `${files.findIndex(({ path }) => path === file)}:${line}`;
  const isCostliest = (each) =>
    file ? each.source === costliest : (each.ptxLine || each.index) === line;
  whenShown.push(() => choose(instructions.filter(isCostliest)));
  return [
    element(
      "div.listings",
      listings.map(({ node }) => node),
    ),
  ];
};
