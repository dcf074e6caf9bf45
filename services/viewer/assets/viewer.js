// Conveniences only: every page reads and navigates without this script.
"use strict";

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

async function load(url) {
  const response = await fetch(url, { headers: { accept: "text/html" }, signal: AbortSignal.timeout(60_000) });
  if (!response.ok) throw new Error(response.status === 401 ? "signed out" : `error ${response.status}`);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// A slow archive is asked less often, and a hidden tab does not ask at all.
async function poll(step, seconds) {
  for (let took = 0; ; ) {
    await new Promise((wake) => setTimeout(wake, Math.max(seconds * 1000, 10 * took)));
    const started = performance.now();
    if (!document.hidden) await step();
    took = Math.min(performance.now() - started, 6000);
  }
}

function keepListLive(filters) {
  const pulse = one("#pulse");
  const say = (words, mood) => {
    if (pulse.textContent !== words) pulse.textContent = words;
    pulse.className = mood;
  };
  const isLive = () => one("#results").hasAttribute("data-live");
  let latest = 0;
  async function refresh() {
    const turn = ++latest;
    try {
      const fresh = one("#results", await load(location.href));
      if (turn !== latest) return;
      if (!fresh) return location.reload(); // The search was an incident's id.
      if (!fresh.isEqualNode(one("#results"))) {
        const focused = document.activeElement.id;
        one("#results").replaceWith(fresh);
        document.getElementById(focused)?.focus({ preventScroll: true });
      }
      say("Live", "live");
    } catch (error) {
      if (turn === latest) say(`Not updating: ${error instanceof TypeError ? "no connection" : error.message}`, "stale");
    }
  }
  let typing;
  filters.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => {
      const given = [...new FormData(filters)].filter(([, value]) => value);
      history.replaceState(null, "", given.length ? `/?${new URLSearchParams(given)}` : "/");
      refresh();
    }, 200);
  });
  if (isLive()) say("Live", "live");
  poll(() => isLive() && refresh(), 2);
}

// A report is never replaced under its reader's eyes.
function watchForRevisions({ incident, revision }) {
  poll(async () => {
    const report = await fetch(`/v1/incidents/${incident}/report`).then((answer) => answer.json()).catch(() => ({}));
    if (!(report.revision > Number(revision))) return;
    if (revision === "0") location.reload();
    else one("#newer").hidden = false;
  }, revision === "0" ? 1 : 5);
}

async function openEvidence(href) {
  const drawer = one("#drawer");
  try {
    one("div", drawer).replaceChildren(one(".exhibit", await load(href)));
    if (!drawer.open) drawer.showModal();
    drawer.scrollTop = 0;
  } catch {
    location.assign(href);
  }
}

async function copy(button) {
  const command = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  } catch {
    getSelection().selectAllChildren(command); // Plain HTTP has no clipboard off loopback.
  }
}

document.addEventListener("click", (event) => {
  const citation = event.target.closest("[data-evidence]");
  if (citation && !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    openEvidence(citation.getAttribute("href"));
  } else if (event.target.matches("[data-copy]")) copy(event.target);
  else if (event.target.matches("#drawer")) event.target.close();
});

document.addEventListener("keydown", (event) => {
  if (event.metaKey || event.ctrlKey || event.altKey || one("#drawer").open) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") {
      event.preventDefault();
      event.target.blur();
    }
    return;
  }
  const stops = all("#results li > a, .screen .cite");
  const step = { j: 1, k: -1 }[event.key];
  if (step) stops[Math.max(0, stops.indexOf(document.activeElement) + step)]?.focus();
  if (event.key === "/" && one("[name=q]")) {
    event.preventDefault();
    one("[name=q]").focus();
  }
});

for (const button of all("[data-copy]")) button.hidden = false;
for (const wide of all(".scroll")) wide.scrollLeft = (wide.scrollWidth - wide.clientWidth) / 2;
if (one("#filters")) keepListLive(one("#filters"));
if (one("[data-incident]")) watchForRevisions(one("[data-incident]").dataset);
