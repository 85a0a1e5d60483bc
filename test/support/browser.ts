import { tmpdir } from 'node:os';
import { join } from 'node:path';
import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { lockFile } from '../../tools/file-lock.ts';
import { runProgram } from '../../tools/run-program.ts';
import { isExecutable, searchPath } from '../../tools/search-path.ts';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const onPath = () => NAMES.map((name) => searchPath(name)).find(Boolean);

async function install() {
  // Two test files may get here at once, and apt runs one at a time.
  const unlock = await lockFile(join(tmpdir(), 'forgehand-chromium.lock'), 8 * 60_000);
  try {
    if (onPath()) return;
    const options = { env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } };
    await runProgram('apt-get', ['update'], options);
    const patiently = ['-o', 'DPkg::Lock::Timeout=300'];
    await runProgram('apt-get', [...patiently, 'install', '-y', '--no-install-recommends', 'chromium'], options);
  } finally {
    await unlock?.();
  }
}

async function findChromium() {
  const named = process.env.FORGEHAND_CHROMIUM;
  if (named && !isExecutable(named)) throw new Error(`FORGEHAND_CHROMIUM: ${named} is not a program.`);
  const mayInstall = process.env.CI === 'true' && process.getuid() === 0 && searchPath('apt-get');
  if (!named && !onPath() && mayInstall) await install();
  const program = named || onPath();
  if (program) return program;
  throw new Error(
    'The browser tests need Chromium. Install it (on Debian: `apt-get install chromium`), or set FORGEHAND_CHROMIUM to its path.',
  );
}

export async function launchBrowser() {
  // Chromium and the Temporal UI would otherwise look up hosts of their own.
  const loopbackOnly = '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1';
  const args = ['--disable-gpu', '--disable-quic', '--no-proxy-server', loopbackOnly];
  return chromium.launch({ executablePath: await findChromium(), args });
}

/** A logged-in page. The test fails if it throws, breaks its security policy or calls another origin. */
export async function openDashboard(browser, url, token, { at = '', ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 860 }, locale: 'en-US', ...options });
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on('console', (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on('request', (request) => request.url().startsWith(url) || faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${url}/#/${at}`);
  await page.getByLabel('Token').fill(token);
  await page.keyboard.press('Enter');
  await page.getByRole('navigation', { name: 'Pages' }).waitFor();
  return page;
}

/** What axe finds serious or critical on the page as it is now. */
export async function accessibilityFaults(page) {
  if (await page.evaluate('typeof axe === "undefined"')) await page.evaluate(axe.source);
  const { violations } = await page.evaluate('axe.run({ preload: false, resultTypes: ["violations"] })');
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .map(({ id, nodes: [first] }) => `${id}: ${first.html} ${first.failureSummary}`);
}
