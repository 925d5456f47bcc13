import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { chromium } from 'playwright-core';

const bin = process.env.OUTBOX_BIN;

/** Starts a program that prints its dashboard's address, and opens that. */
async function open(t, program, words) {
  const child = spawn(`${bin}/${program}`, words);
  t.after(() => child.kill('SIGKILL'));
  const url = await new Promise((resolve, reject) => {
    child.on('exit', (code) => reject(new Error(`${program} exited with ${code}`)));
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on(
        'line',
        (line) => line.includes('dashboard is at') && resolve(line.match(/http\S+/)[0]),
      );
    }
  });
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ['--disable-gpu', '--disable-quic'],
  });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1200, height: 1000 } });
  page.setDefaultTimeout(60000);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (line) => line.text().includes('Content Security Policy') && faults.push(line.text()));
  page.on('request', (request) => request.url().startsWith(url) || faults.push(`asked for ${request.url()}`));
  await page.goto(url);
  return { page, faults, child };
}

const shoot = (page, name, fullPage = false) =>
  page.screenshot({ path: `${bin}/../screenshots/${name}.png`, fullPage });
const shows = (page, selector, text) => page.locator(selector, { hasText: text }).first().waitFor();

test('an outage and a poison message', async (t) => {
  // The demo may be in one of its outages when it is killed.
  t.after(() => execFileSync('tools/dev/server', ['start', 'redis']));
  const { page, faults, child } = await open(t, 'demo', ['dashboard']);
  await shows(page, '#health', 'Healthy');
  await shows(page, '#p50', /ms$/);

  await shows(page, '#routes', /Down for.*cannot connect to Redis/);
  await shows(page, '#pending', /^[2-9]\d\d$/);
  await shows(page, '#problems', 'has been unavailable');
  await shoot(page, 'outage');
  await page.emulateMedia({ colorScheme: 'dark' });
  await page.setViewportSize({ width: 380, height: 800 });
  await shows(page, '#pending', /^[3-9]\d\d$/);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 380);
  await shoot(page, 'phone', true);
  await page.setViewportSize({ width: 1200, height: 1000 });

  await shows(page, '#pending', /^\d$/);
  await shows(page, '#routes', 'Available');
  const charted = await page.evaluate(() =>
    globalThis.Chart.getChart('pending-chart').data.datasets[0].data.map(({ y }) => y),
  );
  assert.ok(charted[0] < 20 && Math.max(...charted) >= 200 && charted.at(-1) < 50, String(charted));
  await shoot(page, 'dark', true);
  await page.emulateMedia({ colorScheme: 'light' });

  // By keyboard from here on.
  await shows(page, '#blocked tbody tr', /Order 1.*WRONGTYPE/);
  await page.locator('#blocked button').focus();
  await page.waitForResponse(/api\/status/);
  await page.keyboard.press('Enter');
  await shows(page, '#payload', '<h1>Invoice</h1><img src="logo.png"');
  assert.equal(await page.locator('#payload *, body[data-ran]').count(), 0);
  await shoot(page, 'poison');
  page.once('dialog', (question) => question.accept());
  await page.getByRole('button', { name: 'Skip' }).press('Enter');
  await shows(page, '#blocked-note', 'No key is blocked');
  await shows(page, '#dead', /^1$/);

  await page.getByLabel('Aggregate id').fill('1');
  for (let flowed = false; !flowed;) {
    await Promise.all([page.waitForResponse(/api\/messages/), page.getByLabel('Aggregate id').press('Enter')]);
    await shows(page, '#messages tbody', 'InvoiceRendered');
    flowed = /OrderShipped.*PUBLISHED.*InvoiceRendered.*DEAD/.test(await page.locator('#messages tbody').textContent());
  }

  page.once('dialog', (question) => question.accept());
  await page.getByRole('button', { name: 'Pause' }).press('Enter');
  await shows(page, '#health', 'Paused');
  await page.getByRole('button', { name: 'Resume' }).press('Enter');
  await shows(page, '#health', 'Healthy');

  child.kill('SIGKILL');
  await shows(page, '#health', 'No connection');
  assert.deepEqual(faults, []);
});

test('a token, and a database that is unreachable', async (t) => {
  const rude = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  t.after(() => rude.close());
  await once(rude, 'listening');
  const token = 'a-token-of-some-length';
  const database = `mysql://app@127.0.0.1:${rude.address().port}/shop`;
  const { page, faults } = await open(t, 'outboxctl', [
    'relay',
    '--db',
    database,
    '--to',
    process.env.OUTBOX_TEST_REDIS,
    '--listen',
    '0',
    '--token',
    token,
  ]);
  await shows(page, '#health', 'Locked');
  await page.getByLabel('token').fill(token);
  await page.keyboard.press('Enter');
  await shows(page, '#health', 'Database unreachable');
  await shows(page, '#problems', 'cannot connect to MySQL');
  await shoot(page, 'unreachable');
  assert.deepEqual(faults, []);
});
