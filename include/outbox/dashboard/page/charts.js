import { count, duration, element } from './view.js';

/** @typedef {import('./api.js').Point} Point */
/** @typedef {{field: 'pending' | 'p50' | 'p99', colour: string}} Series */

/** @param {string} name */
function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

/** @param {number | string} milliseconds */
function clock(milliseconds) {
  return new Date(Number(milliseconds)).toISOString().slice(11, 19);
}

/**
 * Returns the function that draws it.
 * @param {string} id
 * @param {Series[]} series
 * @param {(value: number) => string} format
 * @param {import('chart.js').ScaleOptions<'linear'>} axis
 */
function lineChart(id, series, format, axis) {
  // As functions, the colours follow the system from light to dark.
  const grid = { color: () => colour('--line'), drawBorder: false };
  const ticks = { color: () => colour('--muted'), maxTicksLimit: 5 };
  const chart = new globalThis.Chart(/** @type {HTMLCanvasElement} */ (element(id)), {
    type: 'line',
    data: {
      datasets: series.map((one) => ({
        label: one.field,
        data: /** @type {{x: number, y: number}[]} */ ([]),
        borderColor: () => colour(one.colour),
        backgroundColor: () => `${colour(one.colour)}22`,
        fill: series.length === 1,
      })),
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: 'index', intersect: false },
      elements: { line: { borderWidth: 2 }, point: { radius: 0.8 } },
      plugins: {
        legend: { display: false },
        tooltip: {
          callbacks: {
            title: ([item]) => `${clock(item.parsed.x)} UTC`,
            label: (item) => `${item.dataset.label}: ${format(item.parsed.y)}`,
          },
        },
      },
      scales: {
        x: {
          type: 'linear',
          grid: { display: false },
          ticks: { ...ticks, callback: clock, maxRotation: 0, includeBounds: false },
        },
        y: {
          ...axis,
          type: 'linear',
          beginAtZero: true,
          grid,
          ticks: { ...ticks, ...axis.ticks, callback: (value) => format(Number(value)) },
        },
      },
    },
  });
  /** @type {(points: Point[], from: number, to: number) => void} */
  return (points, from, to) => {
    series.forEach(({ field }, at) => {
      chart.data.datasets[at].data = points.map((point) => ({ x: point.time, y: point[field] ?? NaN }));
    });
    Object.assign(chart.options.scales?.x ?? {}, { min: from, max: to });
    chart.update();
  };
}

const charts = [
  lineChart('pending-chart', [{ field: 'pending', colour: '--accent' }], count, {
    suggestedMax: 4,
    ticks: { precision: 0 },
  }),
  lineChart(
    'latency-chart',
    [
      { field: 'p50', colour: '--accent' },
      { field: 'p99', colour: '--second' },
    ],
    duration,
    { suggestedMax: 0.004 },
  ),
];

/**
 * @param {Point[]} history
 * @param {number} now
 */
export function drawCharts(history, now) {
  const range = /** @type {HTMLInputElement} */ (document.querySelector('#range :checked'));
  const points = history.filter((point) => point.time >= now - Number(range.value) * 60000);
  for (const draw of charts) draw(points, Math.min(points[0]?.time ?? now, now - 30000), now);
}
