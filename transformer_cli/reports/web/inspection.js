const { source, target, decoderInput, steps } = data;
const arrays = {};
for (const [name, packed] of Object.entries(data.arrays)) arrays[name] = await unpacked(packed);

const KINDS = {
  encoder: {
    rows: source, columns: source,
    note: "Each source piece (row) gathers from all the source pieces (columns).",
  },
  decoder: {
    rows: decoderInput, columns: decoderInput,
    note: "Each piece that the decoder has read (row) gathers from itself and the pieces before it (columns).",
  },
  cross: {
    rows: target, columns: source,
    note: "To write each piece of the translation (row), the decoder gathers from the source (columns).",
  },
};

/** Fills a fieldset with numbered choices, keeping the current one if it is still there. */
function offer(fieldset, name, title, labels) {
  const current = Math.min(fieldset.querySelector(":checked")?.value ?? 0, labels.length - 1);
  const choices = labels.map((label, value) => {
    const input = html("input", { type: "radio", name, value });
    input.checked = value === current;
    return html("label", {}, input, ...label);
  });
  fieldset.replaceChildren(html("legend", {}, title), ...choices);
}

/** The chosen layer's matrices: the mean of its heads, then each head. */
function heads() {
  const layer = arrays[picked("kind")][picked("layer")];
  return [meanOf(layer), ...layer];
}

function showKind() {
  $("#attention-note").textContent = `${KINDS[picked("kind")].note} Each row sums to 1.`;
  offer($("#layers"), "layer", "Layer", arrays[picked("kind")].map((_, i) => [i + 1]));
  showLayer();
}

function showLayer() {
  offer($("#heads"), "head", "Head", heads().map((matrix, i) => [painted(matrix), i || "Mean"]));
  showHead();
}

function showHead() {
  const { rows, columns } = KINDS[picked("kind")];
  $("#attention-map").replaceChildren(heatmap(heads()[picked("head")], rows, columns));
}

function showStep(number) {
  $("#step").value = number;
  $("#step-number").textContent = `Step ${number} of ${steps.length}`;
  $("#previous").disabled = number === 1;
  $("#next").disabled = number === steps.length;
  $("#written").replaceChildren(...target.slice(0, number).map(isolated));
  $("#candidates").replaceChildren(...steps[number - 1].map(candidateRow));

  const weights = arrays.alignment[number - 1], largest = Math.max(...weights);
  $("#looked-at").replaceChildren(...source.map((piece, j) => {
    const shade = weights[j] / largest;
    const style = `background: rgb(${colour(shade)}); color: ${shade > 0.6 ? "white" : "inherit"}`;
    return html("bdi", { style, title: weights[j].toFixed(2) }, piece);
  }));
}

function candidateRow({ piece, probability, chosen }) {
  const percent = `${(100 * probability).toFixed(1)}%`;
  return html("div", { class: chosen ? "chosen" : "" },
    isolated(piece), html("output", {}, percent), html("i", { style: `width: ${percent}` }));
}

const onChoice = { kind: showKind, layer: showLayer, head: showHead };
$("#attention").onchange = (event) => onChoice[event.target.name]();
$("#step").oninput = () => showStep($("#step").valueAsNumber);
$("#previous").onclick = () => showStep($("#step").valueAsNumber - 1);
$("#next").onclick = () => showStep($("#step").valueAsNumber + 1);

showKind();
showStep(1);
$("#positions-map").append(heatmap(arrays.positions, source, null, 22));
$("#look-ahead-map").append(heatmap(arrays.lookAhead, decoderInput, decoderInput, 22));
$("#padding-map").append(heatmap(arrays.padding, ["this sentence", "a shorter one"], source, 22));
