const { source, target, decoderInput, steps } = data;
const arrays = {};
for (const [name, packed] of Object.entries(data.arrays)) arrays[name] = await unpacked(packed);

const side = (title, pieces) => ({ title, labels: pieces.map(isolated) });
const KINDS = {
  encoder: [["the source piece that gathers", source], ["the source pieces it gathers from", source]],
  decoder: [["the piece just read", decoderInput], ["itself and the pieces before it", decoderInput]],
  cross: [["the piece being written", target], ["the source pieces it gathers from", source]],
};

/** Fills a fieldset with numbered choices, keeping the current one if it is still there. */
function offer(fieldset, name, title, labels) {
  const current = Math.min(fieldset.querySelector(":checked")?.value ?? 0, labels.length - 1);
  const choices = labels.map((label, value) => {
    const input = html("input", { type: "radio", name, value, autocomplete: "off" });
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
  offer($("#layers"), "layer", "Layer", arrays[picked("kind")].map((_, i) => [i + 1]));
  showLayer();
}

function showLayer() {
  offer($("#heads"), "head", "Head", heads().map((matrix, i) => [painted(matrix), i || "Mean"]));
  showHead();
}

function showHead() {
  const [[rowTitle, queries], [columnTitle, keys]] = KINDS[picked("kind")];
  const weights = heads()[picked("head")];
  $("#attention-map").replaceChildren(heatmap(weights, {
    rows: side(rowTitle, queries),
    columns: side(columnTitle, keys),
    scale: colourScale(0, largestOf(weights)),
    describe: (i, j) => [isolated(queries[i]), " → ", isolated(keys[j]), `: ${weights[i][j].toFixed(2)}`],
  }));
}

function positionTable(table) {
  const label = (_, position) => [isolated(source[position] ?? ""), html("b", {}, position)];
  return heatmap(table, {
    rows: { title: "the position, and the source piece that stands there", labels: table.map(label) },
    columns: { title: `the ${table[0].length} dimensions of an embedding` },
    scale: colourScale(-1, 1),
    describe: (i, j) => [
      `Position ${i} adds ${table[i][j].toFixed(2)} to dimension ${j}, a ${j % 2 ? "cosine" : "sine"}.`,
    ],
  });
}

function lookAheadMask(mask) {
  const label = (piece, i) => [isolated(piece), html("small", {}, " → ", isolated(target[i]))];
  const verdict = (i, j) => {
    if (mask[i][j]) return ", which it has read.";
    return j === i + 1 ? ", which is the answer." : ", which comes later.";
  };
  return heatmap(mask, {
    rows: { title: "the piece just read → the piece to predict", labels: decoderInput.map(label) },
    columns: side("the pieces it might look at", decoderInput),
    scale: colourKey(["hidden", "visible"]),
    describe: (i, j) => [
      "To predict ", isolated(target[i]), `, the decoder may ${mask[i][j] ? "" : "not "}look at `,
      isolated(decoderInput[j]), verdict(i, j),
    ],
  });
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
$("#positions-map").append(positionTable(arrays.positions));
$("#look-ahead-map").append(lookAheadMask(arrays.lookAhead));
