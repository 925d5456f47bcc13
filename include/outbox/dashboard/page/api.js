/**
 * @typedef {{id: string, message_id: string, aggregate_type: string, aggregate_id: string, event_type: string,
 *   destination: string, status: 'PENDING' | 'PUBLISHED' | 'DEAD', attempts: number, last_error: string,
 *   size_bytes: number, created_at: string, next_attempt_at: string | null, published_at: string | null}} Row
 * @typedef {Row & {headers: Record<string, string>, payload?: string, payload_hex?: string, payload_cut: boolean}} WholeRow
 * @typedef {{name: string, unavailable_for: number | null, error: string, is_endpoint: boolean}} Route
 * @typedef {{healthy: boolean, problems: string[], pending: number, dead: number, scheduled: number,
 *   blocked_keys: number, oldest_pending_age: number | null, paused: boolean, deliverer: 'none' | 'relay' | 'debezium',
 *   lease_holder: string, messages_per_second: number, routes: Route[],
 *   latency: {p50: number, p99: number, measured_ago: number} | null}} Status
 * @typedef {{time: number, pending: number | null, p50: number | null, p99: number | null}} Point
 * @typedef {{head: Row, behind: number, at_least: boolean}} BlockedKey
 * @typedef {{table: string, status: Status | null, error: string, blocked: BlockedKey[], age: number, now: number,
 *   relay: {holds_lease: boolean, error: string} | null, history: Point[]}} Overview
 */

export class NeedsToken extends Error {}

/** @param {string} token */
export function rememberToken(token) {
  sessionStorage.setItem('outbox-token', token.trim().replace(/[^!-~]/g, '?'));
}

/**
 * The URL is relative, so that a reverse proxy may serve the page under any path.
 * @param {'GET' | 'POST'} method
 * @param {string} name
 * @param {Record<string, string>} parameters
 * @returns {Promise<any>}
 */
export async function call(method, name, parameters = {}) {
  const token = sessionStorage.getItem('outbox-token');
  const response = await fetch(`api/${name}?${new URLSearchParams(parameters)}`, {
    method,
    headers: { 'X-Outbox': '1', ...(token ? { Authorization: `Bearer ${token}` } : {}) },
    signal: AbortSignal.timeout(name === 'status' ? 5000 : 30000),
  }).catch(() => {
    throw new Error(
      `the process that serves this page does not answer${method === 'POST' ? ', and may yet do it' : ''}`,
    );
  });
  if (response.status === 401) throw new NeedsToken('the token is missing or wrong');
  const body = await response.json().catch(() => ({ error: `the answer was HTTP ${response.status}` }));
  if (!response.ok) throw new Error(body.error);
  return body;
}
