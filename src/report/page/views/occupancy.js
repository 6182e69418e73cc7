// How many warps an SM holds, what limits them, and what another block shape would give.

function occupancyCurve({ name, at, points }) {
  const data = points.map(([x, y]) => ({ x, y }));
  return card(
    ".third",
    name,
    chart(250, {
      type: "scatter",
      data: {
        datasets: [
          {
            data: data.filter(({ x }) => x === at),
            pointRadius: 6,
            backgroundColor: memoryColour,
            borderColor: "#fff",
            clip: false,
          },
          {
            data,
            showLine: true,
            stepped: "after",
            pointRadius: 0,
            pointHitRadius: 6,
            borderWidth: 2,
            borderColor: arithmeticColour,
            clip: false,
          },
        ],
      },
      options: {
        layout: { padding: 6 },
        scales: {
          x: { min: 0, max: data.at(-1).x, ticks: { maxTicksLimit: 5, includeBounds: false } },
          y: axis("Warps an SM", { min: 0, max: profile.board.warps, ticks: { stepSize: 8 } }),
        },
      },
    }),
  );
}

profileViews.Occupancy = ({ occupancy }) => {
  const { warps, sms } = profile.board;
  const { allowed, blocks } = occupancy;
  return [
    card(
      ".half",
      "Warps on an SM",
      bars(
        ["The hardware's most", "Possible for this kernel", "Achieved"],
        [
          [
            "Warps",
            [warps, occupancy.warps, occupancy.achieved],
            ["#c5ccd8", "#8fb4ee", arithmeticColour],
          ],
        ],
        { format: threeDigits, max: warps },
      ),
      note(
        `${percent(occupancy.achieved, warps)} achieved, of ${percent(occupancy.warps, warps)} possible. ` +
          `The grid's ${grouped(occupancy.grid)} blocks make ${threeDigits(occupancy.grid / (blocks * sms))} waves on ${sms} SMs.`,
      ),
    ),
    card(
      ".half",
      `Blocks that each resource allows: limited by ${occupancy.limiter}`,
      bars(
        allowed.map(([name]) => name),
        [
          [
            "Blocks",
            allowed.map(([, count]) => count),
            allowed.map(([, count]) => (count === blocks ? memoryColour : "#c5ccd8")),
          ],
        ],
        { format: threeDigits },
      ),
    ),
    ...occupancy.curves.map(occupancyCurve),
  ];
};
