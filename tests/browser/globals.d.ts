// The page loads Chart.js as a plain script.
declare var Chart: typeof import('chart.js').Chart;
