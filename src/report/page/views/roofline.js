// Each kernel's rate of arithmetic against its operations for each byte of DRAM.

/** Where a kernel goes that hardly touches DRAM. */
const highestIntensity = 3000;

/** A kernel is placed by its floating-point work, or by its integer work if it has next to none. */
function rooflinePoint(kernel) {
  const shares = profile.board.roofs.map(([name, peak], roof) =>
    peak && name !== "Special"
      ? (kernel.operations[roof] / peak) * (name === "Integer" ? 0.02 : 1)
      : 0,
  );
  const roof = shares.indexOf(largest(shares));
  const operations = kernel.operations[roof];
  if (operations === 0) return null;
  return {
    x: Math.min(operations / kernel.dramBytes, highestIntensity),
    y: operations / kernel.seconds,
    roof,
    kernel,
  };
}

profileViews.Roofline = (chosen) => {
  const { bandwidth, roofs } = profile.board;
  const points = profile.kernels.slice(0, 50).map(rooflinePoint).filter(Boolean);
  if (points.length === 0) return [card("", "Roofline", note("No kernel does any arithmetic."))];

  const shown = [...new Set([0, ...points.map((point) => point.roof)])];
  const ridges = shown.map((roof) => roofs[roof][1] / bandwidth);
  const xs = [...ridges, ...points.map((point) => point.x)];
  const left = 10 ** Math.floor(Math.log10(Math.min(...xs) / 3));
  const right = 10 ** Math.ceil(Math.log10(Math.max(...xs) * 3));
  const roofLines = shown.map((roof, index) => {
    const [name, peak] = roofs[roof];
    return {
      label: `${name} roof, ${scaled(peak, "op/s")}`,
      data: [
        { x: left, y: left * bandwidth },
        { x: ridges[index], y: peak },
        { x: right, y: peak },
      ],
      showLine: true,
      pointRadius: 0,
      pointHitRadius: 0,
      borderWidth: 2,
      borderColor: colourAt(roof),
      backgroundColor: colourAt(roof),
    };
  });
  const dots = {
    data: points,
    pointRadius: points.map((point) => (point.kernel === chosen ? 8 : 5)),
    pointHoverRadius: 9,
    backgroundColor: points.map((point) => colourAt(point.roof)),
    borderColor: "#fff",
  };
  const nameOfChosen = {
    afterDatasetsDraw({ ctx, scales, chartArea }) {
      const point = points.find(({ kernel }) => kernel === chosen);
      if (!point) return;
      const x = scales.x.getPixelForValue(point.x);
      const toLeft = x > chartArea.right - 220;
      Object.assign(ctx, {
        fillStyle: "#1c2430",
        textAlign: toLeft ? "right" : "left",
        textBaseline: "middle",
      });
      ctx.fillText(
        shortened(chosen.kernel, 30),
        x + (toLeft ? -14 : 14),
        scales.y.getPixelForValue(point.y) + 8,
      );
    },
  };
  const decades = (format) => ({
    type: "logarithmic",
    afterBuildTicks(scale) {
      scale.ticks = scale.ticks.filter(
        ({ value }) => Math.abs(Math.log10(value) - Math.round(Math.log10(value))) < 1e-9,
      );
    },
    ticks: { callback: format },
  });

  const rows = points.map(({ x, y, roof, kernel }) => [
    shortened(kernel.kernel, 60),
    roofs[roof][0],
    x < highestIntensity ? threeDigits(x) : `over ${highestIntensity}`,
    scaled(y, "op/s"),
    percent(y, Math.min(roofs[roof][1], x * bandwidth)),
    kernel.bound,
  ]);
  return [
    card(
      "",
      "Roofline",
      note(
        `The slope is DRAM's ${scaled(bandwidth, "B/s")}. A kernel far below its roof is bound by something else, such as latency.`,
      ),
      chart(420, {
        type: "scatter",
        data: { datasets: [dots, ...roofLines] },
        plugins: [nameOfChosen],
        options: {
          scales: {
            x: axis("Operations for each byte of DRAM", {
              min: left,
              max: right,
              ...decades(threeDigits),
            }),
            y: axis("Operations a second", {
              suggestedMax: 1.5 * bandwidth * largest(ridges),
              ...decades((value) => scaled(value, "")),
            }),
          },
          plugins: {
            legend: {
              display: true,
              position: "bottom",
              labels: { filter: (item) => item.datasetIndex > 0 },
            },
            tooltip: {
              callbacks: {
                label: ({ raw }) => `${raw.kernel?.kernel ?? "Roof"}: ${scaled(raw.y, "op/s")}`,
              },
            },
          },
        },
      }),
    ),
    card(
      "",
      null,
      table(
        [
          ["Kernel"],
          ["Operations"],
          ["For each byte", ".number"],
          ["Rate", ".number"],
          ["Of its roof", ".number"],
          ["Bound by"],
        ],
        rows,
      ),
    ),
  ];
};
