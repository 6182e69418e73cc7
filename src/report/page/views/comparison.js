// The page of `heddle compare`.

/** For each kernel, its name and what each run made of it; null where a run did not launch it. */
function comparisonRows() {
  const rows = [];
  comparison.runs.forEach((run, column) => {
    for (const kernel of run.kernels) {
      rows[kernel.row] ??= { kernel: kernel.kernel, cells: comparison.runs.map(() => null) };
      rows[kernel.row].cells[column] = { ...kernel, label: run.label, colour: colourAt(column) };
    }
  });
  return rows;
}

function comparedKernel(row) {
  const cells = row.cells.filter(Boolean);
  const parts = [...new Set(cells.flatMap((cell) => Object.keys(cell.loads)))].filter((name) =>
    cells.some((cell) => cell.loads[name] >= 0.05),
  );
  const rows = cells.map((cell) => [
    [swatch(cell.colour), cell.label],
    duration(cell.seconds),
    `${cell.speed.toFixed(2)}×`,
    grouped(cell.cycles),
    grouped(cell.instructions),
    `${cell.registers}`,
    cell.bound,
    cell.findings.map((finding) => finding.title).join("; "),
  ]);
  const numbers = ["Time", "Speed", "Cycles", "Instructions", "Registers"].map((name) => [
    name,
    ".number",
  ]);
  return [
    card("", row.kernel, table([["Run"], ...numbers, ["Bound by"], ["Findings"]], rows)),
    card(
      ".half",
      "Time, and why it differs",
      bars(
        cells.map((cell) => cell.label),
        [["Time", cells.map((cell) => cell.seconds), cells.map((cell) => cell.colour)]],
        { format: duration },
      ),
      cells
        .filter((cell) => cell.reason)
        .map((cell) => element("p", swatch(cell.colour), cell.reason)),
    ),
    card(
      ".half",
      "Share of each part's peak rate",
      bars(
        parts,
        cells
          .slice(0, palette.length)
          .map((cell) => [cell.label, parts.map((name) => cell.loads[name] ?? 0), cell.colour]),
        { format: percent, max: 1 },
      ),
    ),
  ];
}

comparisonViews.Kernels = (row) =>
  row ? comparedKernel(row) : [card("", null, note("No launch was timed."))];

comparisonViews.Program = () => {
  const { runs } = comparison;
  const series = [
    ["Kernels", runs.map((run) => run.kernel_seconds), arithmeticColour],
    ["Copies", runs.map((run) => run.copy_seconds), memoryColour],
  ];
  const rows = runs.map((run) => [
    run.label,
    duration(run.kernel_seconds),
    duration(run.copy_seconds),
    duration(run.seconds),
    run.status === 0 ? "" : `Failed with status ${run.status}: ${shortened(run.errors, 400)}`,
  ]);
  return [
    card(
      "",
      "The whole program",
      table(
        [["Run"], ["Kernels", ".number"], ["Copies", ".number"], ["In all", ".number"], [" "]],
        rows,
      ),
    ),
    card(
      "",
      null,
      bars(
        runs.map((run) => run.label),
        series,
        { format: duration },
      ),
    ),
  ];
};
