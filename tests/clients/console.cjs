// Uses the console as a person would. The arguments are its URL and the folder of a package.
const assert = require('node:assert/strict');
const { test } = require('node:test');
const { chromium } = require('playwright-core');

const [url, folder] = process.argv.slice(2);

/** Nothing on the page has come from another's markup. */
async function assertInert(page) {
  const found = await page.evaluate((root) => {
    const isForeign = (it) =>
      it.getAttributeNames().some((name) => name.startsWith('on')) ||
      (it.src && !it.src.startsWith(root)) ||
      (it.localName === 'script' && !it.src) ||
      it.protocol === 'javascript:';
    return [globalThis.ran, ...[...document.querySelectorAll('*')].filter(isForeign).map((it) => it.outerHTML)];
  }, url);
  assert.deepEqual(found, [undefined], page.url());
}

test('the console', async (context) => {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
  context.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, locale: 'en' });
  page.setDefaultTimeout(60_000);
  const complaints = [];
  page.on('console', (message) => complaints.push(message.text()));
  page.on('pageerror', (error) => complaints.push(error.message));
  const press = (name) => page.getByRole('button', { name, exact: true }).click();
  const follow = (name) => page.getByRole('link', { name, exact: true }).first().click();
  const see = async (selector) => {
    await page.locator(selector).first().waitFor();
    await assertInert(page);
  };

  await page.goto(url);
  await follow('Experts');
  await page.fill('[name=source]', folder);
  await press('Review');
  await see('.decision');
  await press('Install');
  await see('.decision .badge.done');
  await follow('Experts');
  await page.fill('[name=q]', 'kit');
  await press('Search');
  await see('.expert .prompt');
  const avatar = await page.locator('.expert img').evaluate((it) => it.src);
  await follow('Start');
  await page.fill('[name=request]', 'Write it <script>ran=1</script>');
  await press('Start the mission');

  await see('#task-t1 .badge.running');
  await see('#task-t2:has(.badge.waitingDependencies) .after:has-text("t1")');
  await see('.inquiry:has-text("<img src=x onerror=ran=1>.md")');
  await press('Allow: this once');
  await see('#task-t2 .badge.done');
  await see('#answer strong:text("All done.")');
  assert.match(await page.innerText('#answer'), /<script>ran=1<\/script>/);

  const mission = page.url();
  const links = await page.locator('.artifact, .task, .member, .tabs a').evaluateAll((all) => all.map((it) => it.href));
  assert.equal(links.length, 3 + 2 + 3 + 4);
  for (const link of [...links, `${mission}/members/ann`, `${mission}/members/chief`]) {
    assert.equal((await page.goto(link)).status(), 200, link);
    await assertInert(page);
  }
  const saved = page.waitForEvent('download');
  await page.goto(`${mission}/artifacts/a3`);
  await follow('Download');
  assert.equal((await saved).suggestedFilename(), 'a.html');

  await page.goto(mission);
  await page.dragAndDrop('#run-1', '#discard');
  await press('Go back');
  await page.dragAndDrop('#run-1', '#discard');
  await see('dialog[open] h2:text("Archive this mission?")');
  await press('Confirm');
  await see('#missions .empty');

  await page.selectOption('[name=package]', { index: 1 });
  await page.fill('[name=request]', 'Again');
  await press('中文');
  await press('English');
  await see('html[lang=en]');
  await press('Start the mission');
  await see('.inquiry');
  await page.press('#run-2', 'Delete');
  await see('dialog[open] h2:text("Cancel this mission?")');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await see('#run-2 .badge.cancelled');
  await page.locator('.inquiry').waitFor({ state: 'detached' });

  await press('中文');
  await see('#run-2 .badge:text("已取消")');
  await press('深色');
  await see('html[data-theme=dark]');
  assert.deepEqual(complaints, []);

  await page.goto(avatar);
  assert.equal(await page.evaluate(() => globalThis.ran), undefined);
});
