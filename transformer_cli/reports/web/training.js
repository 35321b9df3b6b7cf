const LEFT = 44, RIGHT = 330, TOP = 8, BOTTOM = 176; // the plot area within a chart's viewBox
const AXES = { steps: (point) => point.step, minutes: (point) => point.seconds / 60 };
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Round ticks that cover the values, and the place of a value from `start` to `end`. */
function linearScale(values, start, end) {
  const lowest = Math.min(...values), highest = Math.max(...values), range = highest - lowest || 1;
  const power = 10 ** Math.floor(Math.log10(range / 5));
  const gap = power * [1, 2, 5, 10].find((factor) => 5 * factor * power >= 0.999 * range);
  const first = Math.floor(lowest / gap), n = Math.max(1, Math.ceil(highest / gap - 0.005) - first);
  return {
    ticks: Array.from({ length: n + 1 }, (_, i) => (first + i) * gap),
    place: (value) => start + ((end - start) * (value / gap - first)) / n,
  };
}

/** Ends at the values themselves: whole powers of ten would flatten the curve. */
function logScale(values, start, end) {
  const lowest = Math.min(...values) / 1.1, highest = Math.max(...values) * 1.1;
  const decades = Math.log10(highest / lowest);
  if (decades < 0.6) return linearScale(values, start, end);
  const factors = decades > 2.5 ? [1] : decades > 1.2 ? [1, 2, 5] : [1, 1.5, 2, 3, 5, 7];
  const powers = Array.from({ length: Math.ceil(Math.log10(highest)) }, (_, i) => 10 ** i);
  const ticks = powers.flatMap((power) => factors.map((factor) => factor * power));
  return {
    ticks: ticks.filter((tick) => lowest <= tick && tick <= highest),
    place: (value) => start + ((end - start) * Math.log10(value / lowest)) / decades,
  };
}

const SCALES = {
  "from zero": (values, start, end) => linearScale([0, ...values], start, end),
  fitted: linearScale,
  logarithmic: logScale,
};

function grid(x, y, unit) {
  return [
    ...y.ticks.flatMap((tick) => [
      svg("line", { x1: LEFT, x2: RIGHT, y1: y.place(tick), y2: y.place(tick) }),
      svg("text", { x: LEFT - 6, y: y.place(tick) + 4, "text-anchor": "end" }, short(tick)),
    ]),
    ...x.ticks.map((tick) =>
      svg("text", { x: x.place(tick), y: BOTTOM + 17, "text-anchor": "middle" }, short(tick))),
    svg("text", { class: "unit", x: (LEFT + RIGHT) / 2, y: BOTTOM + 33, "text-anchor": "middle" }, unit),
  ];
}

function curve({ points, colour, kept }, place) {
  const circle = (point, style) => svg("circle", { cx: place(point)[0], cy: place(point)[1], ...style });
  return [
    svg("polyline", { points: points.map(place).join(" "), stroke: colour }),
    ...(points.length > 25 ? [] : points).map((point) => circle(point, { class: "dot", r: 2.5, fill: colour })),
    ...points.filter(({ step }) => step === kept).map((point) => circle(point, { class: "kept", r: 5.5, stroke: colour })),
  ];
}

function drawChart(figure, runs, unit) {
  const chart = figure.querySelector("svg"), readout = figure.querySelector("output");
  const along = AXES[unit], points = runs.flatMap((run) => run.points);
  const x = SCALES["from zero"](points.map(along), LEFT, RIGHT);
  const y = SCALES[figure.dataset.scale](points.length ? points.map((point) => point.value) : [1], BOTTOM, TOP);
  const place = (point) => [x.place(along(point)), y.place(point.value)];
  chart.replaceChildren(...grid(x, y, unit), ...runs.flatMap((run) => curve(run, place)));

  function readAt(pointer) {
    const distance = (point) => Math.abs(x.place(along(point)) - pointer);
    readout.replaceChildren(...runs.map(({ points, colour, kept }) => {
      const nearest = points.reduce((a, b) => (distance(b) < distance(a) ? b : a));
      const step = `step ${Math.round(nearest.step).toLocaleString("en")}${nearest.step === kept ? " (kept)" : ""}`;
      return html("span", { class: "run", style: `--colour: ${colour}` }, `${short(nearest.value)} at ${step}`);
    }));
  }
  chart.onpointermove = chart.onpointerdown = ({ clientX }) => {
    const screen = chart.getScreenCTM();
    readAt((clientX - screen.e) / screen.a);
  };
  chart.onmouseleave = () => readAt(RIGHT);
  readAt(RIGHT);
}

function drawCharts() {
  const shown = new FormData($("#controls")).getAll("run");
  for (const figure of document.querySelectorAll("figure")) {
    const names = JSON.parse(figure.dataset.runs).filter((name) => shown.includes(name));
    const runs = names.map((name) => data[name]).map(({ colour, kept, curves }) => ({
      colour, points: curves[figure.dataset.key], kept: figure.closest(".validation") && kept,
    }));
    drawChart(figure, runs.filter((run) => run.points.length), picked("axis"));
  }
}

$("#controls").onchange = drawCharts;
drawCharts();
