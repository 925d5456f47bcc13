// The live part of the page.
import { NeedsToken, call, rememberToken } from './api.js';
import { drawCharts } from './charts.js';
import { keyOf, opener, searchAnew } from './messages.js';
import { count, duration, element, fillTable, reason, setText, textElement, toast } from './view.js';

/** @typedef {import('./api.js').Overview} Overview */
/** @typedef {import('./api.js').Status} Status */

/** @type {import('./api.js').Point[]} */
let points = [];
let serverTime = Date.now();
let paused = false;
let browsing = false;
/** Zero during a refresh, and while the page waits for the token. */
let timer = 0;

/**
 * @param {string} verdict
 * @param {string[]} problems
 * @param {boolean} known Whether the figures below are of the present.
 */
function showHealth(verdict, problems, known) {
  setText(element('health'), verdict);
  element('health').className = `pill ${problems.length === 0 ? 'good' : 'bad'}`;
  element('problems').hidden = problems.length === 0;
  if (element('problems').textContent !== problems.join('')) {
    element('problems').replaceChildren(...problems.map((problem) => textElement('li', problem)));
  }
  element('live').classList.toggle('stale', !known);
  element('pause').hidden = !known;
  if (!known) setText(element('age'), 'the figures below are not current');
  document.title = `${verdict} · outbox`;
}

/**
 * @param {Status} status
 * @param {Overview['relay']} relay
 */
function showFigures(status, relay) {
  const { latency } = status;
  const reported = status.routes.length > 0;
  const texts = {
    pending: count(status.pending),
    p50: latency ? duration(latency.p50) : '–',
    p99: latency ? duration(latency.p99) : '–',
    'latency-note':
      latency && latency.measured_ago > 10
        ? `nothing delivered for ${duration(latency.measured_ago)}`
        : 'from creation to acknowledgement',
    rate: reported
      ? `${status.messages_per_second < 10 ? Number(status.messages_per_second.toFixed(1)) : count(status.messages_per_second)} / s`
      : '–',
    oldest: status.oldest_pending_age === null ? 'none' : duration(Math.max(status.oldest_pending_age, 0)),
    dead: count(status.dead),
    scheduled: count(status.scheduled),
    deliverer: { none: 'Nobody that reports', relay: status.lease_holder, debezium: 'Debezium, confirmed from Kafka' }[
      status.deliverer
    ],
    role: relay === null ? '' : `This process ${relay.holds_lease ? 'holds the lease' : 'stands by'}.`,
    pause: status.paused ? 'Resume' : 'Pause',
    'routes-note': reported ? '' : 'No report yet from whoever delivers.',
  };
  for (const [id, text] of Object.entries(texts)) setText(element(id), text);
  fillTable(
    'routes',
    status.routes.map(({ name, unavailable_for: down, error }) => ({
      key: name,
      cells: [
        name,
        down === null ? { pill: 'Available', tone: 'good' } : { pill: `Down for ${duration(down)}`, tone: 'bad' },
        error,
      ],
    })),
  );
}

/**
 * @param {Overview} overview
 * @param {number} total
 */
function showBlocked({ blocked, now }, total) {
  fillTable(
    'blocked',
    blocked.map(({ head, behind, at_least: atLeast }) => ({
      key: head.id,
      cells: [
        keyOf(head),
        duration(Math.max(now - Date.parse(head.created_at), 0) / 1000),
        count(head.attempts),
        count(behind) + (atLeast ? '+' : ''),
        head.last_error,
        opener(head),
      ],
    })),
  );
  const rest = total > blocked.length ? `The oldest ${blocked.length} of ${count(total)}.` : '';
  setText(element('blocked-note'), total === 0 ? 'No key is blocked.' : rest);
}

/** @param {Overview} overview */
function show(overview) {
  const { status, relay } = overview;
  serverTime = overview.now;
  points = [...points, ...overview.history].filter((point) => point.time > serverTime - 3 * 3600000);
  drawCharts(points, serverTime);
  setText(element('table'), overview.table);
  if (status === null) return showHealth('Database unreachable', [overview.error], false);

  const problems = [...status.problems, ...(relay?.error ? [`This process's relay: ${relay.error}`] : [])];
  const trouble = status.paused ? 'Paused' : 'Needs attention';
  showHealth(problems.length === 0 ? 'Healthy' : trouble, problems, true);
  setText(element('age'), overview.age < 3 ? 'live' : `as of ${duration(overview.age)} ago`);
  paused = status.paused;
  showFigures(status, relay);
  showBlocked(overview, status.blocked_keys);
  // Neither Debezium nor confirm obeys a pause.
  element('pause').hidden = status.deliverer === 'debezium' && !paused;
  if (!browsing) searchAnew();
  browsing = true;
}

async function refresh() {
  let locked = false;
  timer = 0;
  try {
    show(await call('GET', 'status', { after: String(points.at(-1)?.time ?? 0) }));
  } catch (error) {
    locked = error instanceof NeedsToken;
    showHealth(locked ? 'Locked' : 'No connection', [`Cannot refresh: ${reason(error)}.`], false);
  }
  element('login').hidden = !locked;
  if (locked) element('token').focus();
  else timer = setTimeout(refresh, document.hidden ? 15000 : 1200);
}

element('login').addEventListener('submit', (event) => {
  event.preventDefault();
  element('login').hidden = true;
  rememberToken(/** @type {HTMLInputElement} */ (element('token')).value);
  void refresh();
});
document.addEventListener('visibilitychange', () => {
  if (document.hidden || timer === 0) return;
  clearTimeout(timer);
  void refresh();
});
element('range').addEventListener('change', () => drawCharts(points, serverTime));
element('pause').addEventListener('click', () => {
  if (!paused && !confirm('Pause delivery for every relay of this table?')) return;
  call('POST', paused ? 'resume' : 'pause').catch((error) => toast(reason(error)));
});
void refresh();
