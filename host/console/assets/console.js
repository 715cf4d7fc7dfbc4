// Keeps the page live, and lets a mission be discarded. The server renders everything.

/** How long a page waits between two refreshes, in milliseconds. */
const PAUSE = 200;

const root = document.documentElement.dataset.root;
const dialog = /** @type {HTMLDialogElement} */ (document.getElementById('confirm'));
const pile = document.getElementById('discard');

/** Each live element's markup as the server sent it, before the person opened or typed anything. */
const sent = /** @type {WeakMap<Element, string>} */ (new WeakMap());
/** @type {HTMLElement | undefined} */
let dragged;
let [isStale, isRefreshing] = [false, false];

/**
 * Replaces only the children that have changed, so what is open, typed or focused in the rest stays.
 * @param {Element} region
 * @param {Element} fresh
 */
function update(region, fresh) {
  const focused = document.activeElement?.id;
  const old = new Map([...region.children].map((child) => [sent.get(child), child]));
  const children = [...fresh.children].map((child) => {
    sent.set(child, child.outerHTML);
    return old.get(child.outerHTML) ?? child;
  });
  const kept = new Set(children);
  for (const child of [...region.children]) if (!kept.has(child)) child.remove();
  let next = region.firstElementChild;
  for (const child of children) {
    if (child === next) next = child.nextElementSibling;
    else region.insertBefore(child, next);
  }
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

async function refresh() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  try {
    while (isStale && !dragged) {
      isStale = false;
      // A page with nothing live of its own can be costly to make, and asks only for the frame.
      const isLive = document.querySelector('main [data-live]:not(#heading)');
      const response = await fetch(isLive ? location.href : `${root}/frame`);
      const page = new DOMParser().parseFromString(await response.text(), 'text/html');
      for (const region of document.querySelectorAll('[data-live]')) {
        const fresh = page.getElementById(region.id);
        if (fresh && !dragged) update(region, fresh);
      }
      document.title = page.title;
      await new Promise((resolve) => setTimeout(resolve, PAUSE));
    }
  } catch {
    // The event stream says that the server is gone, and asks again once it is back.
  } finally {
    isRefreshing = false;
  }
}

/** A browser opens few connections to one server, so a tab that is out of sight gives up its own. */
function listen() {
  const events = new EventSource(`${root}/events`);
  const offline = /** @type {HTMLElement} */ (document.getElementById('offline'));
  events.onmessage = () => {
    offline.hidden = true;
    refresh();
  };
  events.onerror = () => (offline.hidden = false);
  return events;
}

/** @param {HTMLElement} subject An element with `data-action`, `data-question` and `data-detail`. */
function confirmAction({ dataset }) {
  const form = /** @type {HTMLFormElement} */ (dialog.firstElementChild);
  form.action = dataset.action ?? '';
  form.children[0].textContent = dataset.question ?? '';
  form.children[1].textContent = dataset.detail ?? '';
  dialog.showModal();
}

/**
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
function source(event, selector) {
  return event.target instanceof Element ? event.target.closest(selector) : null;
}

/**
 * An answer or a change of language loads the page again, and must not lose a mission that is being drafted.
 * @param {HTMLFormElement} form
 */
function keepDraft(form) {
  const kept = /** @type {[string, string][]} */ (JSON.parse(sessionStorage.getItem('draft') ?? '[]'));
  for (const [name, value] of kept) form[name].value = value;
  sessionStorage.removeItem('draft');
  document.addEventListener('submit', (event) => {
    if (event.target !== form) sessionStorage.setItem('draft', JSON.stringify([...new FormData(form)]));
  });
}

for (const form of document.forms) if (form.matches('.draft')) keepDraft(form);
for (const child of document.querySelectorAll('[data-live] > *')) sent.set(child, child.outerHTML);

let events = listen();
document.addEventListener('visibilitychange', () => {
  events.close();
  if (!document.hidden) events = listen();
});
document.addEventListener('click', (event) => {
  const button = source(event, 'button[data-action]');
  if (button) confirmAction(button);
});
document.addEventListener('keydown', (event) => {
  const card = source(event, '.mission[data-action]');
  if (card && ['Delete', 'Backspace'].includes(event.key)) confirmAction(card);
});
document.addEventListener('dragstart', (event) => {
  dragged = source(event, '.mission[data-action]') ?? undefined;
  pile?.classList.toggle('ready', Boolean(dragged));
});
document.addEventListener('dragend', () => {
  dragged = undefined;
  pile?.classList.remove('ready');
  refresh();
});
pile?.addEventListener('dragover', (event) => dragged && event.preventDefault());
pile?.addEventListener('drop', (event) => {
  event.preventDefault();
  if (dragged) confirmAction(dragged);
});
