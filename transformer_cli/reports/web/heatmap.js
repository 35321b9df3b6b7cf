// A matrix is an array of rows, with values from -1 to 1.

const BLUE = [8, 81, 156], ORANGE = [217, 95, 2];

/** Undoes `_packed` in inspection_page.py, giving nested arrays. */
async function unpacked({ shape, bytes }) {
  const compressed = new Blob([Uint8Array.from(atob(bytes), (c) => c.charCodeAt(0))]);
  const stream = compressed.stream().pipeThrough(new DecompressionStream("deflate"));
  const roots = new Int8Array(await new Response(stream).arrayBuffer());
  return nested(new Float32Array(roots).map((root) => (root * Math.abs(root)) / 127 ** 2), shape);
}

function nested(values, [length, ...inner]) {
  if (!inner.length) return values;
  const size = values.length / length;
  return Array.from({ length }, (_, i) => nested(values.subarray(i * size, (i + 1) * size), inner));
}

function meanOf(matrices) {
  const mean = (i, j) => matrices.reduce((sum, matrix) => sum + matrix[i][j], 0) / matrices.length;
  return matrices[0].map((row, i) => row.map((_, j) => mean(i, j)));
}

function colour(value) {
  return (value < 0 ? ORANGE : BLUE).map((full) => 255 + (full - 255) * Math.abs(value));
}

function largestOf(matrix) {
  return Math.max(...matrix.map((row) => Math.max(...row))) || 1;
}

/** A canvas with one pixel for each value. The largest value gets the full colour. */
function painted(matrix) {
  const image = new ImageData(matrix[0].length, matrix.length), largest = largestOf(matrix);
  matrix.forEach((row, i) => row.forEach((value, j) => {
    image.data.set([...colour(value / largest), 255], 4 * (i * image.width + j));
  }));
  const canvas = html("canvas", { width: image.width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function colourScale(lowest, highest) {
  const stops = (lowest < 0 ? [-1, 0, 1] : [0, 1]).map((value) => `rgb(${colour(value)})`);
  const bar = html("i", { style: `background: linear-gradient(to right, ${stops})` });
  return html("div", { class: "scale" }, `${lowest}`, bar, `${+highest.toFixed(2)}`);
}

function colourKey(meanings) {
  const swatch = (value) => html("i", { style: `background: rgb(${colour(value)})` });
  return html("div", { class: "scale key" }, ...meanings.flatMap((text, value) => [swatch(value), text]));
}

/**
 * `rows` and `columns` each have a title and labels; columns without labels are numbered.
 * `describe(i, j)` puts a cell into words.
 */
function heatmap(matrix, { rows, columns, scale, describe }) {
  const nRows = matrix.length, nColumns = matrix[0].length;
  const numbers = [0, 1, 2, 3].map((quarter) => Math.round((quarter * (nColumns - 1)) / 3));
  const labels = (side, texts) => html("div", { class: side, "aria-hidden": true },
    ...texts.map((text) => html("span", {}, ...[text].flat())));
  const cursor = html("i", { class: "cursor", hidden: "" });
  const cells = html("div", { class: "cells" }, painted(matrix), cursor);
  const scroller = html("div",
    { class: "scroller", tabindex: 0, role: "application", "aria-label": `${rows.title}, by ${columns.title}` },
    html("table", {},
      html("tr", { class: "top" }, html("th"),
        html("td", {}, columns.labels ? labels("columns", columns.labels) : labels("numbers", numbers))),
      html("tr", {}, html("th", {}, labels("rows", rows.labels)), html("td", {}, cells))));
  const readout = html("output", {}, "Point at a cell, tap it or use the arrow keys.");

  let row = 0, column = 0;
  function select(i, j) {
    row = Math.max(0, Math.min(i, nRows - 1));
    column = Math.max(0, Math.min(j, nColumns - 1));
    cursor.hidden = false;
    cursor.style = `--row: ${row}; --column: ${column}`;
    readout.replaceChildren(...describe(row, column));
  }
  cells.onpointermove = cells.onpointerdown = ({ clientX, clientY }) => {
    const { left, top, width, height } = cells.getBoundingClientRect();
    select(Math.floor((nRows * (clientY - top)) / height), Math.floor((nColumns * (clientX - left)) / width));
  };
  scroller.onfocus = () => select(row, column);
  scroller.onkeydown = (event) => {
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!move) return;
    event.preventDefault();
    select(row + move[0], column + move[1]);
    const corner = scroller.querySelector("th"); // the labels cover this much of the cells
    scroller.style.scrollPadding = `${corner.offsetHeight}px 0 0 ${corner.offsetWidth}px`;
    cursor.scrollIntoView({ block: "nearest", inline: "nearest" });
  };

  const kind = columns.labels ? "heatmap" : "heatmap numbered";
  return html("figure", { class: kind, style: `--rows: ${nRows}; --columns: ${nColumns}` },
    html("figcaption", {},
      html("div", {}, html("b", {}, "↓ Rows: "), rows.title),
      html("div", {}, html("b", {}, "→ Columns: "), columns.title),
      scale),
    scroller, readout);
}

/** Right-to-left text must not reorder what stands around it. */
function isolated(text) {
  return html("bdi", {}, text);
}

