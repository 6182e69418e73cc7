// The tabs and the choice of kernel. The address holds both, as in "#Pipeline/2".

const tabOrder = [
  "Summary",
  "Roofline",
  "Stalls",
  "Memory",
  "Code",
  "Occupancy",
  "Timeline",
  "Pipeline",
];
const views = profile ? profileViews : comparisonViews;
const subjects = profile ? profile.kernels : comparisonRows();
const tabs = !profile ? Object.keys(views) : subjects.length ? tabOrder : ["Timeline"];
const chooser = document.getElementById("kernel");

function show() {
  const [wanted, number] = location.hash.slice(1).split("/");
  const tab = tabs.includes(wanted) ? wanted : tabs[0];
  const index = Number(number) in subjects ? Number(number) : 0;
  chooser.value = index;
  chooser.onchange = () => (location.hash = `${tab}/${chooser.value}`);
  const links = tabs.map((name) => {
    const link = withProperties(element("a", name), { href: `#${name}/${index}` });
    if (name === tab) link.setAttribute("aria-current", "page");
    return link;
  });
  document.getElementById("tabs").replaceChildren(...links);

  for (const old of Object.values(Chart.instances)) old.destroy();
  document.onkeydown = null;
  document.getElementById("view").replaceChildren(...views[tab](subjects[index]).filter(Boolean));
  for (const action of whenShown.splice(0)) action();
}

const subject = profile ? profile.board.name : `${comparison.runs.length} runs compared`;
document.title = `Heddle: ${subject}`;
document.getElementById("subject").textContent = subject;
const allCycles = profile ? sum(subjects.map((kernel) => kernel.cycles)) : 0;
subjects.forEach(({ kernel, cycles }, index) => {
  const share = profile && subjects.length > 1 ? ` (${percent(cycles, allCycles)})` : "";
  chooser.add(new Option(shortened(kernel, 80) + share, index));
});
chooser.hidden = subjects.length === 0;
window.addEventListener("hashchange", show);
show();
