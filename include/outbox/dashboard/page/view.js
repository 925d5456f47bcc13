// Everything from the table goes into the page as text, never as markup.

/** @param {string} id */
export function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Leaves equal text alone, so that a selection survives a refresh.
 * @param {Element} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * @param {string} tag
 * @param {string} text
 */
export function textElement(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

/** @param {number} number */
export function count(number) {
  return Math.round(number).toLocaleString('en');
}

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.floor(seconds);
  if (seconds < 0.9995) return `${Number((seconds * 1000).toPrecision(seconds < 0.1 ? 2 : 3))} ms`;
  if (whole < 60) return `${Number(seconds.toFixed(whole < 10 ? 1 : 0))} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  if (whole < 86400) return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
  return `${Math.floor(whole / 86400)} d ${Math.floor(whole / 3600) % 24} h`;
}

/** @param {string | null} iso */
export function time(iso) {
  return iso === null ? '' : `${iso.slice(0, 19).replace('T', ' ')} UTC`;
}

/** @param {unknown} error */
export function reason(error) {
  return error instanceof Error ? error.message : String(error);
}

let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  Object.assign(element('toast'), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element('toast').hidden = true), 6000);
}

/** @typedef {string | {pill: string, tone: string} | {button: string, press: () => void}} Cell */

/**
 * @param {HTMLTableCellElement} node
 * @param {Cell} cell
 */
function fillCell(node, cell) {
  if (typeof cell === 'string') return setText(node, cell);
  const inner =
    node.querySelector('span, button') ?? node.appendChild(document.createElement('pill' in cell ? 'span' : 'button'));
  setText(inner, 'pill' in cell ? cell.pill : cell.button);
  Object.assign(inner, 'pill' in cell ? { className: `pill ${cell.tone}` } : { onclick: cell.press });
}

/**
 * Rows that stay are kept, so that a refresh takes away neither the focus nor a button under the pointer.
 * @param {string} id
 * @param {{key: string, cells: Cell[]}[]} rows
 */
export function fillTable(id, rows) {
  const table = /** @type {HTMLTableElement} */ (element(id));
  const body = table.tBodies[0];
  const keys = new Set(rows.map((row) => row.key));
  for (const old of [...body.rows]) if (!keys.has(old.dataset.key ?? '')) old.remove();
  rows.forEach(({ key, cells }, at) => {
    const row = body.rows[at]?.dataset.key === key ? body.rows[at] : body.insertRow(at);
    row.dataset.key = key;
    cells.forEach((cell, column) => {
      const node = row.cells[column] ?? row.insertCell();
      node.dataset.label = table.rows[0].cells[column].textContent ?? '';
      fillCell(node, cell);
    });
  });
  while (body.rows.length > rows.length) body.deleteRow(-1);
  table.hidden = rows.length === 0;
}
