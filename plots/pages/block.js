// A block's page: follows an element from its copy to the outputs that it feeds.

function fragmentAt(operand, row, col) {
  const across = operand.cols / operand.fragment_cols;
  return operand.fragments[Math.floor(row / operand.fragment_rows) * across + Math.floor(col / operand.fragment_cols)];
}

/** Null for wgmma's B, which is never in registers. */
function holdersOf(operand, row, col) {
  if (!operand.bases) return null;
  const fragment = fragmentAt(operand, row, col);
  const {lane, register, slot} = placeOf(operand.bases, [row % operand.fragment_rows, col % operand.fragment_cols, 0]);
  return {warps: fragment.warps.map(first => first + (lane >> 5)), lane: lane % 32, register: fragment.register + register, slot};
}

function matrixOf(operand) {
  const cell = (row, col) => {
    const held = holdersOf(operand, row, col);
    if (!held) return {colour: palette(7, 1 + (col % 2))};
    const colour = palette(held.warps[0], (held.warps.length > 1 ? 2 : 0) + (held.lane % 2));
    return {colour, label: `T${held.lane}\nr${held.register}`};
  };
  return {rows: operand.rows, cols: operand.cols, period: [Math.min(16, operand.fragment_rows), operand.fragment_cols], cell};
}

/** The 1024 bytes of a stage around `offset`, by bank. */
function memoryTable(operand, offset) {
  const {copies, copy_bytes: size, bits, by_rows: byRows, by_tma: byTma, line_elements: length} = operand.stage;
  const start = offset - (offset % 1024);
  const elements = (size * 8) / bits;
  const perLine = length / elements;
  const cells = [];
  copies.forEach(([byte, , copier], i) => {
    if (byte < start || byte >= start + 1024) return;
    const [line, along] = [Math.floor(i / perLine), (i % perLine) * elements];
    cells[(byte - start) / size] = {
      label: `${byRows ? [line, along] : [along, line]}${byTma ? "" : `\nT${copier}`}`,
      colour: palette((along * bits) >> 7, (line % 2) * 2),
      pointed: offset >= byte && offset < byte + size,
    };
  });
  const banks = range(0, 128 / size).map(i => (size === 4 ? i : `${(i * size) / 4}-${((i + 1) * size) / 4 - 1}`));
  return cellTable("byte", range(0, 8).map(i => start + 128 * i), banks, (row, col) => cells[row * banks.length + col]);
}

function explain(name, row, col) {
  const operand = data[name];
  const held = holdersOf(operand, row, col);
  const holders = held &&
    `warp${held.warps.length > 1 ? "s" : ""} ${held.warps.join(", ")}: lane ${held.lane}, register ${held.register}, slot ${held.slot}`;
  const steps = {element: `${TITLES[name]}[${row}][${col}]`};
  const nodes = [];
  if (name === "d") {
    Object.assign(steps, {"held by": holders, "fed by": `row ${row} of A, and column ${col} of B`});
  } else {
    const stage = operand.stage;
    const [line, along] = stage.by_rows ? [row, col] : [col, row];
    const byte = Math.floor(((line * stage.line_elements + along) * stage.bits) / 8);
    const [start, plainStart, copier] = stage.copies[Math.floor(byte / stage.copy_bytes)];
    const offset = start + (byte % stage.copy_bytes);
    const {read, matrices, descriptor} = fragmentAt(operand, row, col);
    steps["copied by"] = `${stage.by_tma ? "TMA box" : "thread"} ${copier}`;
    steps["stored at"] = `byte ${offset} of the tile, in bank ${(offset >> 2) % 32}; ${plainStart + offset - start} before the swizzle`;
    steps["read by"] = read + (descriptor ? `, through the descriptor ${descriptor}` : "") +
      (matrices ? `, from the address that lane ${(held.register % matrices) * 8 + (line % 8)} gives` : "");
    if (held) steps[descriptor ? "if loaded" : "held by"] = holders;
    steps.feeds = name === "a" ? `row ${row} of D` : `column ${col} of D`;
    nodes.push(make("h2", {}, `Shared memory: ${stage.arrangement}`),
               make("p", {}, `Columns are banks. A cell has its first element${stage.by_tma ? "" : " and its copying thread"}.`),
               memoryTable(operand, offset));
  }
  if (held) nodes.push(make("h2", {}, "Lanes and registers around it"), magnified(matrices[name], row, col));
  return {nodes: [factList(steps, "steps"), ...nodes], marks: productMarks(matrices, name, row, col)};
}

const matrices = {a: matrixOf(data.a), b: matrixOf(data.b), d: matrixOf(data.d)};
const key = range(0, data.warps).map(warp => make("span", {style: `background: ${palette(warp, 0)}`}, `warp ${warp}`));
document.body.append(make("h1", {}, document.title), factList(data.facts), make("p", {className: "key"}, ...key),
                     make("p", {}, `${HINT} Pale parts are held by several warps, and have the first one's hue.`));
const viewer = new Viewer(document.body, matrices, true, explain);
viewer.point(...data.start);
addEventListener("resize", () => viewer.draw());
