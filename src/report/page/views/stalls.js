// What resident warps do with their cycles.

profileViews.Stalls = (kernel) => {
  const { states } = profile.board;
  const share = (subject, state) => subject.states[state] / (sum(subject.states) || 1);
  const used = [...states.keys()].filter((state) => share(kernel, state) >= 0.001);
  used.sort((a, b) => kernel.states[b] - kernel.states[a]);
  const rows = used.map((state) => [
    element("span", swatch(stateColour(states[state])), states[state].name),
    states[state].plain,
    states[state].awaits,
    (kernel.states[state] / (kernel.states[0] || 1)).toFixed(2),
  ]);

  const others = profile.kernels.slice(0, 12);
  const series = [...states.keys()]
    .map((state) => [
      states[state].name,
      others.map((other) => share(other, state)),
      stateColour(states[state]),
    ])
    .filter(([, shares]) => largest(shares) >= 0.01);
  return [
    card(
      ".half",
      "Warp cycles by state",
      bars(
        used.map((state) => states[state].name),
        [
          [
            "Share",
            used.map((state) => share(kernel, state)),
            used.map((state) => stateColour(states[state])),
          ],
        ],
        { format: percent },
      ),
    ),
    card(
      ".half",
      null,
      table(
        [
          ["State", ".label"],
          ["Older name"],
          ["The warp waits for"],
          ["Cycles an issue", ".number"],
        ],
        rows,
      ),
    ),
    others.length > 1 &&
      card(
        "",
        "The costliest kernels",
        bars(
          others.map((other) => other.kernel),
          series,
          { format: percent, max: 1, stacked: true },
        ),
      ),
  ];
};
