// Copies and kernels on each stream. The chart supplies the axes; the bars, of which there may be
// very many, are drawn straight onto it.

const transferColours = { "copy to device": "#f2cf63", "copy to host": "#a8dcc0" };
const mostTracks = 32;

/** Sorted by their start. */
function timelineBars() {
  const { hertz } = profile.board;
  const bar = (start, cycles, device, stream, name, colour, detail) => ({
    start: start / hertz,
    end: (start + cycles) / hertz,
    device,
    stream,
    name,
    colour,
    detail,
  });
  const kernels = profile.launches.map(([start, cycles, device, stream, kernel]) =>
    bar(start, cycles, device, stream, profile.kernels[kernel].kernel, colourAt(kernel), ""),
  );
  const copies = profile.transfers.map(([start, cycles, device, stream, name, bytes]) => ({
    ...bar(
      start,
      cycles,
      device,
      stream,
      name,
      transferColours[name] ?? "#c5ccd8",
      ` of ${scaled(bytes, "B")}`,
    ),
    isCopy: true,
  }));
  return [...kernels, ...copies].sort((a, b) => a.start - b.start);
}

/** Gives each bar its track, and returns their names. */
function assignTracks(all) {
  const tracks = new Map();
  const hasDevices = all.some((bar) => bar.device > 0);
  for (const bar of all) {
    const own = hasDevices ? `Device ${bar.device}, stream ${bar.stream}` : `Stream ${bar.stream}`;
    const name = tracks.has(own) || tracks.size < mostTracks ? own : "Other streams";
    if (!tracks.has(name)) tracks.set(name, tracks.size);
    bar.track = tracks.get(name);
  }
  return [...tracks.keys()];
}

function drawBars({ ctx, chartArea, scales: { x, y } }, all) {
  const drawnTo = [];
  ctx.save();
  Object.assign(ctx, { textAlign: "left", textBaseline: "middle" });
  for (const bar of all) {
    if (bar.end < x.min || bar.start > x.max) continue;
    const left = Math.max(x.getPixelForValue(bar.start), chartArea.left);
    const right = Math.min(x.getPixelForValue(bar.end), chartArea.right);
    if (right - left < 1 && left < drawnTo[bar.track]) continue;
    drawnTo[bar.track] = Math.max(right, left + 1);
    const middle = y.getPixelForValue(bar.track);
    ctx.fillStyle = bar.colour;
    ctx.fillRect(left, middle - 12, Math.max(right - left - 1, 1), 24);
    if (right - left < 50) continue;
    ctx.fillStyle = bar.isCopy ? "#1c2430" : "#fff";
    ctx.fillText(shortened(bar.name, Math.floor((right - left - 10) / 7)), left + 5, middle);
  }
  ctx.restore();
}

/** The wheel zooms, dragging pans, a double click shows everything, and `readout` follows the pointer. */
function makeNavigable(canvas, all, end, readout) {
  const timeline = Chart.getChart(canvas);
  const { x, y } = timeline.scales;
  const look = (from, span) => {
    const min = Math.max(0, Math.min(from, end - span));
    Object.assign(timeline.options.scales.x, { min, max: min + span });
    timeline.update();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const at = x.getValueForPixel(event.offsetX);
    const span = Math.min(end, Math.max(1e-7, (x.max - x.min) * 1.003 ** event.deltaY));
    look(at - (span * (at - x.min)) / (x.max - x.min), span);
  };
  canvas.ondblclick = () => look(0, end);
  canvas.onpointermove = (event) => {
    const pixel = (x.max - x.min) / x.width;
    if (event.buttons) return look(x.min - event.movementX * pixel, x.max - x.min);
    const [at, track] = [x.getValueForPixel(event.offsetX), y.getValueForPixel(event.offsetY)];
    const bar = all.find(
      (each) => each.track === track && each.start - pixel <= at && at <= each.end + pixel,
    );
    if (bar)
      readout.textContent = `${bar.name}${bar.detail}: ${duration(bar.end - bar.start)}, from ${duration(bar.start, 6)}`;
  };
}

profileViews.Timeline = () => {
  const all = timelineBars();
  if (all.length === 0)
    return [card("", "Timeline", note("The program gave the device no work that was timed."))];
  const tracks = assignTracks(all);
  const end = largest(all.map((bar) => bar.end));
  const readout = note("Scroll to zoom, drag to pan, and double-click to see everything.");
  const box = chart(40 * tracks.length + 50, {
    type: "bar",
    data: { labels: tracks, datasets: [] },
    plugins: [{ afterDatasetsDraw: (timeline) => drawBars(timeline, all) }],
    options: {
      indexAxis: "y",
      events: [],
      scales: {
        x: {
          type: "linear",
          min: 0,
          max: end,
          ticks: { callback: (value) => duration(value, 7), includeBounds: false, maxRotation: 0 },
        },
        y: { type: "category", offset: true, grid: { display: false } },
      },
    },
  });
  whenShown.push(() => makeNavigable(box.firstChild, all, end, readout));
  const colours = [...new Map(all.map((bar) => [bar.name, bar.colour]))].slice(0, 16);
  return [
    card(
      ".timeline",
      "Copies and kernels",
      readout,
      box,
      legend(colours.map(([name, colour]) => [colour, shortened(name)])),
    ),
    factsCard(profile.findings.length ? ".half" : "", "The whole program", profile.facts),
    profile.findings.length > 0 && findingsCard(".half", "Findings", profile.findings),
  ];
};
