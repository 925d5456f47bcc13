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
 * @param {import('chart.js').ScaleOptions<'linear' | 'logarithmic'>} axis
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
      elements: { line: { borderWidth: 2 }, point: { radius: 1.2 } },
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
        y: /** @type {object} */ ({ ...axis, grid, ticks: { ...ticks, precision: 0, callback: format } }),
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
    type: 'linear',
    beginAtZero: true,
    suggestedMax: 4,
  }),
  lineChart(
    'latency-chart',
    [
      { field: 'p50', colour: '--accent' },
      { field: 'p99', colour: '--second' },
    ],
    duration,
    {
      // An outage is seconds to hours, and must not flatten the milliseconds around it.
      type: 'logarithmic',
      suggestedMin: 0.001,
      suggestedMax: 0.1,
      afterBuildTicks: (axis) => {
        axis.ticks = [0.001, 0.01, 0.1, 1, 10, 60, 600, 3600, 86400]
          .filter((value) => value >= axis.min && value <= axis.max)
          .map((value) => ({ value }));
      },
    },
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
