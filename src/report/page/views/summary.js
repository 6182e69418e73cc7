// The verdict, the costliest lines, the findings and the figures of the terminal's report.

function findingsCard(width, title, findings) {
  const items = findings.map((finding) =>
    element(
      "div.finding",
      element(
        "h3",
        element("span", `${finding.title}, at ${finding.place}`),
        element("span", finding.stake),
      ),
      finding.text ? element("code", finding.text) : null,
      element("p", finding.evidence),
      element("p", element("b", "Fix: "), finding.fix),
    ),
  );
  return card(
    width,
    title,
    items.length ? items : note("Nothing that Heddle looks for costs enough to mention."),
  );
}

const factsCard = (width, title, facts) => card(width, title, table([["", ".label"], [""]], facts));

profileViews.Summary = (kernel) => {
  const lines = kernel.lines
    .slice(0, 5)
    .map((line) => [percent(line.cycles, kernel.working), line.place, element("code", line.text)]);
  const loads = kernel.loads.filter(([, load]) => load >= 0.005).sort((a, b) => b[1] - a[1]);
  const colours = loads.map(([, , isMemory]) => (isMemory ? memoryColour : arithmeticColour));
  return [
    card(
      ".wide",
      null,
      note(`${kernel.kernel} ${kernel.shape}`),
      element("p.verdict", `Bound by ${kernel.bound}`),
      element("p", `${kernel.verdict[0].toUpperCase()}${kernel.verdict.slice(1)}.`),
      table([["Cycles", ".number"], ["Line", ".label"], [" "]], lines),
      kernel.advice ? note(kernel.advice) : null,
    ),
    card(
      ".third",
      "Share of each part's peak rate",
      bars(
        loads.map(([name]) => name),
        [["Busy", loads.map(([, load]) => load), colours]],
        { format: percent, max: 1 },
      ),
      legend([
        [memoryColour, "memory"],
        [arithmeticColour, "arithmetic"],
      ]),
    ),
    findingsCard(".half", "Findings", kernel.findings),
    factsCard(".half", "One launch", kernel.facts),
    profile.findings.length > 0 && findingsCard("", "The whole program", profile.findings),
  ];
};
