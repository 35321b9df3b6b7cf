const LEFT = 44, RIGHT = 330, TOP = 8, BOTTOM = 176; // the plot area within a chart's viewBox
const LOGARITHMIC = ["perplexity"]; // it falls by orders of magnitude
const AXES = { step: (point) => point.step, minutes: (point) => point.seconds / 60 };
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Round ticks from zero that cover the values, and the place of a value from `start` to `end`. */
function linearScale(values, start, end) {
  const highest = Math.max(...values, 0) || 1;
  const power = 10 ** Math.floor(Math.log10(highest / 5));
  const gap = power * [1, 2, 5, 10].find((factor) => 5 * factor * power >= 0.999 * highest);
  const n = Math.ceil((0.999 * highest) / gap);
  return {
    ticks: Array.from({ length: n + 1 }, (_, i) => i * gap),
    place: (value) => start + ((end - start) * value) / (n * gap),
  };
}

function logScale(values, start, end) {
  const n = Math.max(1, Math.ceil(Math.log10(Math.max(...values, 1))));
  return {
    ticks: Array.from({ length: n + 1 }, (_, i) => 10 ** i),
    place: (value) => start + ((end - start) * Math.log10(value)) / n,
  };
}

function grid(x, y) {
  return [
    ...y.ticks.flatMap((tick) => [
      svg("line", { x1: LEFT, x2: RIGHT, y1: y.place(tick), y2: y.place(tick) }),
      svg("text", { x: LEFT - 6, y: y.place(tick) + 4, "text-anchor": "end" }, short(tick)),
    ]),
    ...x.ticks.map((tick) =>
      svg("text", { x: x.place(tick), y: BOTTOM + 17, "text-anchor": "middle" }, short(tick))),
  ];
}

function curve(places, colour) {
  const dots = places.length > 25 ? [] : places;
  return [
    svg("polyline", { points: places.join(" "), stroke: colour }),
    ...dots.map(([cx, cy]) => svg("circle", { cx, cy, r: 2.5, fill: colour })),
  ];
}

function drawChart(key, runs, x, along) {
  const chart = $(`#${key} svg`), readout = $(`#${key} output`);
  const values = runs.flatMap((run) => run.points.map((point) => point.value));
  const y = (LOGARITHMIC.includes(key) ? logScale : linearScale)(values, BOTTOM, TOP);
  const place = (point) => [x.place(along(point)), y.place(point.value)];
  chart.replaceChildren(...grid(x, y), ...runs.flatMap((run) => curve(run.points.map(place), run.colour)));

  function readAt(pointer) {
    const distance = (point) => Math.abs(x.place(along(point)) - pointer);
    readout.replaceChildren(...runs.map(({ points, colour }) => {
      const nearest = points.reduce((a, b) => (distance(b) < distance(a) ? b : a));
      const text = `${short(nearest.value)} at step ${Math.round(nearest.step).toLocaleString("en")}`;
      return html("span", { class: "run", style: `--colour: ${colour}` }, text);
    }));
  }
  chart.onmousemove = ({ clientX }) => {
    const screen = chart.getScreenCTM();
    readAt((clientX - screen.e) / screen.a);
  };
  chart.onmouseleave = () => readAt(RIGHT);
  readAt(RIGHT);
}

function drawCharts() {
  const along = AXES[picked("axis")], boxes = document.getElementsByName("run");
  const shown = (key) => data[key].filter((run, i) => boxes[i].checked && run.points.length);
  const keys = Object.keys(data);
  const x = linearScale(keys.flatMap(shown).map((run) => along(run.points.at(-1))), LEFT, RIGHT);
  for (const key of keys) drawChart(key, shown(key), x, along);
}

$("#curves").onchange = drawCharts;
drawCharts();
