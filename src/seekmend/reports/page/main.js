// The page's state, and keeping it in step with the proxy.

const POLL_MS = 1000;
const TIMEOUT_MS = 10000;
const saved = JSON.parse(byId("saved").textContent);
const token = new URLSearchParams(location.search).get("token");
const state = { view: saved?.view, version: "", opened: "", picked: false, turn: null, asked: 0, timer: 0 };
const drawn = new Map();

/** Redraw a part only when its data has changed, and keep its focus and scroll position. */
function draw(id, data, build) {
  const fingerprint = JSON.stringify(data);
  if (drawn.get(id) === fingerprint) return;
  drawn.set(id, fingerprint);
  const part = byId(id);
  const focused = part.contains(document.activeElement) && document.activeElement.dataset.key;
  const { scrollLeft = 0, scrollTop = 0 } = part.querySelector(".scroll") ?? {};
  part.replaceChildren(...build());
  part.querySelector(".scroll")?.scrollTo(scrollLeft, scrollTop);
  if (focused) part.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

function ordered(conversations, by) {
  return by === "latest" ? conversations : conversations.toSorted((a, b) => b.tally[by] - a.tally[by]);
}

function render() {
  const { view } = state;
  const money = moneyIn(view.currency);
  byId("covers").textContent = view.covers;
  byId("empty").hidden = view.total.requests > 0;
  byId("filled").hidden = byId("download").hidden = !view.total.requests;
  if (!view.total.requests) return draw("empty", null, () => emptyState(!saved));

  const conversation = view.conversations.find(({ id }) => id === state.opened);
  // Until the user picks one, show the conversation that lost most, or else the longest.
  if (!state.picked || !conversation) {
    const [{ id, tally }] = ordered(ordered(view.conversations, "requests"), "lost");
    const asNotable = conversation?.tally.lost === tally.lost && conversation.tally.requests * 2 > tally.requests;
    if (!asNotable) return openConversation(id);
  }
  const listed = ordered(view.conversations, byId("order").value);
  const kept = view.conversations.map(({ id }) => id).sort();
  const pricing = [view.currency, view.caveat];
  draw("tiles", [pricing, view.total, kept.length], () => tiles(view, money));
  draw("list", [pricing, listed, state.opened], () => conversationList(listed, state.opened, money, openConversation));
  draw("all-findings", [view.groups, kept], () => allFindings(view.groups, kept, goToTurn));
  draw("models", [pricing, view.models], () => modelTable(view.models, money));
  const forgotten = view.forgot ? ` Totals cover every request; the list holds the latest ${listed.length} conversations.` : "";
  draw("caveat", [pricing, forgotten], () => [view.caveat, " Give your own with ", el("code", "--prices FILE"), ".", forgotten]);

  const detail = view.details[state.opened];
  byId("detail").setAttribute("aria-busy", !detail);
  if (!detail) return;
  const { turns, groups } = detail;
  const tabled = byId("turns").open ? turns : [];
  draw("summary", [conversation, turns.length], () => summary(conversation, turns, money));
  draw("chart", turns, () => chart(turns, money, state.turn, (turn) => (state.turn = turn)));
  draw("findings", groups, () => findingCards(groups));
  draw("turn-table", tabled, () => turnTable(tabled, money));
}

function openConversation(id, turn = null) {
  Object.assign(state, { opened: id, turn, version: "" });
  drawn.delete("chart");
  render();
  if (!saved) poll();
}

function goToTurn(id, turn) {
  openConversation(id, turn);
  byId("detail").scrollIntoView();
  byId("chart").querySelector("[role=slider]")?.focus({ preventScroll: true });
}

function moveInList(event) {
  const item = event.target.closest("li");
  const next = {
    ArrowDown: item?.nextElementSibling,
    ArrowUp: item?.previousElementSibling,
    Home: byId("list").firstElementChild,
    End: byId("list").lastElementChild,
  }[event.key];
  if (!next) return;
  event.preventDefault();
  next.firstElementChild.focus();
  next.firstElementChild.click();
}

function setStatus(tone, text) {
  draw("status", text, () => [el(`span.tag.${tone}`, text)]);
}

class Refused extends Error {}

async function ask(path) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`seekmend/${path}`, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (response.status === 401) throw new Refused("Access refused: open this page with ?token=…");
  if (!response.ok) throw new Refused(`The proxy answered ${response.status}`);
  return response.text();
}

function showFailure(error) {
  setStatus("bad", error instanceof Refused ? error.message : "Proxy not reachable; retrying");
}

async function poll() {
  clearTimeout(state.timer);
  const mine = ++state.asked;
  const query = new URLSearchParams({ since: state.version, conversation: state.opened });
  const answer = await ask(`view.json?${query}`).then(JSON.parse).catch(showFailure);
  // A later question is on its way, about another conversation perhaps.
  if (mine !== state.asked) return;
  if (!document.hidden) state.timer = setTimeout(poll, POLL_MS);
  if (!answer) return;
  setStatus("good", "Live");
  // A redraw between press and release would swallow the click.
  if (!answer.view || byId("filled").matches(":active")) return;
  Object.assign(state, answer);
  render();
}

async function download() {
  const report = saved ? saved.report : await ask("report.md").catch(showFailure);
  if (!report) return;
  const href = URL.createObjectURL(new Blob([report], { type: "text/markdown" }));
  having({ href, download: "seekmend-report.md" }, el("a")).click();
  URL.revokeObjectURL(href);
}

byId("download").onclick = download;
byId("order").onchange = byId("turns").ontoggle = render;
byId("list").onkeydown = moveInList;
for (const type of ["click", "keydown"]) {
  byId("filled").addEventListener(type, () => (state.picked = true), { capture: true });
}
if (saved) {
  render();
} else {
  if (token) history.replaceState(null, "", location.pathname);
  document.addEventListener("visibilitychange", poll);
  poll();
}
