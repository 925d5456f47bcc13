// The message browser, and the dialog in which one message is looked at and mended.
import { call } from './api.js';
import { count, element, fillTable, reason, setText, textElement, time, toast } from './view.js';

/** @typedef {import('./api.js').Row} Row */

const tones = { PENDING: 'wait', PUBLISHED: 'good', DEAD: 'bad' };
const dialog = /** @type {HTMLDialogElement} */ (element('message'));
const filters = /** @type {HTMLFormElement} */ (element('filters'));

/** @type {{query: Record<string, string>, rows: Row[], next: string | null}} */
let search = { query: {}, rows: [], next: null };

/** @param {Row} row */
export function keyOf(row) {
  return `${row.aggregate_type} ${row.aggregate_id}`;
}

/** @param {Row} row */
export function opener(row) {
  return { button: `#${row.id}`, press: () => void open(row.id).catch((error) => toast(reason(error))) };
}

/** The server gives up on a long search after a moment, and says where it got to. */
async function loadMore() {
  const mine = search;
  const before = mine.rows.length;
  if (before === 0) setText(element('searched'), `as of ${time(new Date().toISOString())}`);
  element('more').hidden = true;
  setText(element('messages-note'), 'Searching…');
  try {
    do {
      const page = await call('GET', 'messages', {
        ...mine.query,
        limit: '15',
        ...(mine.next === null ? {} : { from: mine.next }),
      });
      if (mine !== search) return;
      mine.rows.push(...page.messages);
      mine.next = page.next_id;
    } while (mine.rows.length === before && mine.next !== null);
    setText(element('messages-note'), mine.rows.length === 0 ? 'No message matches.' : '');
  } catch (error) {
    if (mine !== search) return;
    setText(element('messages-note'), `The search failed: ${reason(error)}`);
  }
  element('more').hidden = mine.next === null;
  fillTable(
    'messages',
    mine.rows.map((row) => ({
      key: row.id,
      cells: [
        time(row.created_at),
        keyOf(row),
        row.event_type,
        row.destination,
        { pill: row.status, tone: tones[row.status] },
        opener(row),
      ],
    })),
  );
}

export function searchAnew() {
  const entries = [...new FormData(filters)].map(([name, value]) => [
    name,
    name === 'key' ? String(value) : String(value).trim(),
  ]);
  search = { query: Object.fromEntries(entries.filter(([, value]) => value !== '')), rows: [], next: null };
  void loadMore();
}

/**
 * @param {'retry' | 'skip' | 'replay'} action
 * @param {string} id
 */
async function act(action, id) {
  const question = {
    retry: '',
    skip: `Skip #${id}? It turns DEAD, and the messages behind it go out without it.`,
    replay: `Send #${id} again, under the same message id?`,
  }[action];
  if (question !== '' && !confirm(question)) return;
  dialog.close();
  try {
    const { changed } = await call('POST', action, { id });
    toast(
      changed === 0
        ? `#${id} had changed meanwhile; nothing was done.`
        : `#${id} ${action === 'skip' ? 'is skipped' : 'will be sent'}.`,
    );
  } catch (error) {
    toast(`Could not ${action} #${id}: ${reason(error)}`);
  }
  searchAnew();
}

/** @param {string} id */
async function open(id) {
  /** @type {import('./api.js').WholeRow} */
  const row = await call('GET', 'message', { id });
  const fields = [
    ['Status', row.status],
    ['Message id', row.message_id],
    ['Key', keyOf(row)],
    ['Event', row.event_type],
    ['Destination', row.destination],
    ['Created', time(row.created_at)],
    ['Published', time(row.published_at)],
    ['Attempts', row.attempts === 0 ? '' : count(row.attempts)],
    ['Next attempt', time(row.next_attempt_at)],
    ['Last error', row.last_error],
    [
      'Headers',
      Object.entries(row.headers)
        .map(([name, value]) => `${name}: ${value}`)
        .join('\n'),
    ],
  ].filter(([, value]) => value !== '');
  setText(element('message-title'), `Message #${id}`);
  element('fields').replaceChildren(
    ...fields.flatMap(([name, value]) => [textElement('dt', name), textElement('dd', value)]),
  );
  setText(
    element('payload-title'),
    `Payload${row.payload === undefined ? ', in hex' : ''}${row.payload_cut ? ' (its start)' : ''}`,
  );
  setText(element('payload'), row.payload ?? row.payload_hex ?? '');
  const offered = {
    retry: row.status === 'DEAD' || (row.status === 'PENDING' && row.attempts > 0),
    skip: row.status === 'PENDING',
    replay: row.status === 'PUBLISHED',
  };
  for (const action of /** @type {const} */ (['retry', 'skip', 'replay'])) {
    Object.assign(element(action), { hidden: !offered[action], onclick: () => act(action, id) });
  }
  dialog.showModal();
}

filters.addEventListener('submit', (event) => {
  event.preventDefault();
  searchAnew();
});
element('more').addEventListener('click', loadMore);
