// Each function gives the elements of one part of the page.

const PARTIES = { client: "Client", model: "Model", relay: "Relay", host: "Host", seekmend: "seekmend" };

const costOf = (tally, money) => (tally.priced ? money(tally.cost) : tally.unpriced ? "no price" : NOTHING);

function emptyState(isLive) {
  if (!isLive) return [el("h2", "No requests"), el("p.quiet", "The log that this page was made from holds none.")];
  const step = (text, command) => el("li", el("p", text), el("pre", command));
  return [
    el("h2", "Waiting for the first request"),
    el("p.quiet", "This page will show what was mended, what failed, and what each cache break cost. It never shows a prompt, reasoning or a key."),
    el(
      "ul",
      step("The base URL for Chat and Responses clients:", `${location.origin}/v1`),
      step("For Messages clients:", `${location.origin}/anthropic`),
      step("See the exact settings for your client:", "seekmend recipes"),
      step("Or look at a scripted run, with no key:", "seekmend demo --serve"),
    ),
  ];
}

function tiles({ total, failures, conversations, forgot }, money) {
  const tile = (title, value, note, tone = "plain") =>
    el("div.card", el("dt", title), el(`dd.figure.${tone}`, value), el("dd.quiet", note));
  const commonest = failures.slice(0, 3).map(([status]) => (status < 400 ? "broken reply" : status)).join(", ");
  return [
    tile("Requests", count(total.requests), `in ${forgot ? "over " : ""}${plural(conversations.length, "conversation")}`),
    tile("Mended", count(total.mended), `${percent(total.mended, total.requests)} of requests`, total.mended ? "good" : "plain"),
    tile(
      "Failed",
      count(total.failed),
      joined(commonest + (failures.length > 3 ? ", …" : ""), total.cancelled && `${count(total.cancelled)} cancelled`) || "none",
      total.failed ? "bad" : "plain",
    ),
    tile(
      "Cache hit rate",
      hitRate(total),
      total.hit + total.miss ? `of ${brief(total.hit + total.miss)} tokens` : "not reported by the host",
    ),
    tile(
      "Estimated cost",
      total.priced ? money(total.cost) : NOTHING,
      total.unpriced ? `${plural(total.unpriced, "request")} with no price` : `${brief(promptOf(total))} in, ${brief(total.output)} out`,
    ),
    tile(
      "Lost to cache breaks",
      total.priced ? money(total.wasted) : NOTHING,
      total.wasted ? `${percent(total.wasted, total.cost)} of the cost` : `${brief(total.lost)} tokens`,
      total.lost ? "warn" : "plain",
    ),
  ];
}

function conversationList(conversations, opened, money, onOpen) {
  return conversations.map(({ id, model, dialect, latest, tally }) => {
    const facts = joined(DIALECTS[dialect], plural(tally.requests, "turn"), tally.hit + tally.miss > 0 && `${hitRate(tally)} hit`);
    const button = el(
      "button",
      el("span.line", el("strong.name", modelName(model)), el("span", costOf(tally, money))),
      el("span.line.quiet", el("span", facts), el("span", clock(latest))),
      el(
        "span.tags",
        tally.mended && el("span.tag.good", `${count(tally.mended)} mended`),
        tally.lost && el("span.tag.warn", `${brief(tally.lost)} lost`),
        tally.failed && el("span.tag.bad", `${count(tally.failed)} failed`),
      ),
    );
    button.onclick = () => onOpen(id);
    return el("li", having({ type: "button", "aria-current": id === opened, tabindex: id === opened ? 0 : -1, "data-key": id }, button));
  });
}

function summary({ id, model, dialect, started, tally }, turns, money) {
  const waits = turns.map((turn) => turn.first_token).filter((wait) => wait !== null).sort((a, b) => a - b);
  const fact = (title, value) => el("div", el("dt", title), el("dd", value));
  const shown = turns.length < tally.requests && `the last ${count(turns.length)} are drawn`;
  return [
    el(
      "div.title",
      el("h2", el("span.name", modelName(model)), el("code", id)),
      el("p.quiet", joined(DIALECTS[dialect], `${plural(tally.requests, "turn")} since ${clock(started)}`, shown)),
    ),
    el(
      "dl.facts",
      fact("Hit rate", hitRate(tally)),
      fact("Median first token", duration(waits[waits.length >> 1] ?? null)),
      fact("Est. cost", costOf(tally, money)),
      fact("Lost", tally.priced ? money(tally.wasted) : `${brief(tally.lost)} tokens`),
    ),
  ];
}

function verdict({ mended, cases }) {
  if (mended) return el("span.tag.good", "mended");
  const { finding } = cases.at(-1);
  return el({ error: "span.tag.bad", warning: "span.tag.warn", info: "span.tag" }[finding.severity], finding.severity);
}

/** Our own sentences mark code with backticks. */
const prose = (text) => text.split("`").map((part, at) => (at % 2 ? el("code", part) : part));

function findingCard(group) {
  const last = group.cases.at(-1).finding;
  const places = group.cases.map(({ turn, finding }) =>
    el(
      "li",
      `turn ${turn} `,
      finding.path !== "$" && el("code", finding.path),
      finding.subject && el("code.subject", finding.subject),
      finding.message !== last.message && prose(` ${finding.message}`),
    ),
  );
  const earlier = group.count - group.cases.length;
  const row = (title, ...content) => [el("dt", title), el("dd", ...content)];
  return el(
    "article",
    el("div.tags", el("h4", last.code), verdict(group), el("span.tag", `${PARTIES[last.party]} at fault`)),
    el("p", prose(last.message)),
    el(
      "dl",
      row("Where", el("ul", earlier && el("li", `${count(earlier)} earlier`), places)),
      last.mend && row("Changed", prose(last.mend)),
      last.hint && row("What to do", prose(last.hint)),
    ),
  );
}

function findingCards(groups) {
  return [el("h3", "Findings"), ...(groups.length ? groups.map(findingCard) : [el("p.quiet", "None in this conversation.")])];
}

function turnTable(turns, money) {
  const columns = [
    ["#Turn", (turn) => count(turn.turn)],
    ["Time", (turn) => clock(turn.time)],
    ["Outcome", (turn) => `${turn.status} ${turn.outcome}`],
    ["#Hit", (turn) => count(turn.hit)],
    ["#Miss", (turn) => count(turn.miss + turn.unknown)],
    ["#Lost", (turn) => count(turn.lost)],
    ["#Output", (turn) => count(turn.output)],
    ["#First token", (turn) => duration(turn.first_token)],
    ["#Took", (turn) => duration(turn.seconds)],
    ["#Est. cost", (turn) => money(turn.cost)],
    ["New findings", (turn) => turn.codes.map((code) => el("code", code))],
  ];
  return [table("Turns", columns, turns)];
}

function allFindings(groups, kept, onOpen) {
  if (!groups.length) return [];
  const last = (group) => group.cases.at(-1);
  function link(group) {
    const { conversation, turn, finding } = last(group);
    const text = `${conversation}, turn ${turn}`;
    if (!kept.includes(conversation)) return text;
    const button = having({ type: "button", "data-key": finding.code + group.mended }, el("button.link", text));
    button.onclick = () => onOpen(conversation, turn);
    return button;
  }
  const columns = [
    ["Code", (group) => el("code", last(group).finding.code)],
    ["Result", verdict],
    ["At fault", (group) => PARTIES[last(group).finding.party]],
    ["#Times", (group) => count(group.count)],
    ["What happened", (group) => el("p", prose(last(group).finding.message))],
    ["Last seen", link],
  ];
  return [el("div.head", el("h2", "Findings in all conversations")), table("Findings", columns, groups)];
}

function modelTable(models, money) {
  const columns = [
    ["Model", (row) => el("span.name", modelName(row.model))],
    ["Dialect", (row) => DIALECTS[row.dialect]],
    ["#Requests", ({ tally }) => count(tally.requests)],
    ["#Prompt tokens", ({ tally }) => count(promptOf(tally))],
    ["#Hit rate", ({ tally }) => hitRate(tally)],
    ["#Output tokens", ({ tally }) => count(tally.output)],
    ["#Est. cost", ({ tally }) => costOf(tally, money)],
    ["#Lost", ({ tally }) => (tally.priced ? money(tally.wasted) : NOTHING)],
  ];
  return [el("div.head", el("h2", "Models")), table("Models", columns, models)];
}
