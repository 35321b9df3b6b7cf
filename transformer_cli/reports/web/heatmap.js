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

/** A canvas with one pixel for each value. The largest value gets the full colour. */
function painted(matrix) {
  const image = new ImageData(matrix[0].length, matrix.length);
  const largest = Math.max(...matrix.map((row) => Math.max(...row))) || 1;
  matrix.forEach((row, i) => row.forEach((value, j) => {
    image.data.set([...colour(value / largest), 255], 4 * (i * image.width + j));
  }));
  const canvas = html("canvas", { width: image.width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** Without `columns`, the columns are numbered dimensions, too many to label. */
function heatmap(matrix, rows, columns, largestCell = 34) {
  const cell = Math.max(12, Math.min(largestCell, Math.floor(600 / (columns ?? rows).length)));
  const canvas = painted(matrix);
  canvas.style.height = `${cell * rows.length}px`;
  canvas.style.width = columns ? `${cell * columns.length}px` : "min(56rem, 65vw)";

  const hint = "Point at a cell for its value.";
  const readout = html("output", {}, hint);
  canvas.onmouseleave = () => readout.replaceChildren(hint);
  canvas.onmousemove = ({ offsetX, offsetY }) => {
    const i = Math.floor(offsetY / cell), j = Math.floor((offsetX / canvas.clientWidth) * canvas.width);
    if (matrix[i]?.[j] === undefined) return;
    const column = columns?.[j] ?? `dimension ${j}`;
    readout.replaceChildren(isolated(rows[i]), " → ", isolated(column), `: ${matrix[i][j].toFixed(2)}`);
  };
  return html("div", { class: "heatmap", style: `--cell: ${cell}px` },
    html("div", { class: "columns" }, ...(columns ?? []).map(isolated)),
    html("div", { class: "rows" }, ...rows.map(isolated)),
    canvas, readout);
}

/** Right-to-left text must not reorder what stands around it. */
function isolated(text) {
  return html("bdi", {}, text);
}

