// A conversation's prompt tokens and time to first token, one column a turn.

const MAX_AXIS_LABELS = 8;
const isBreak = (turn) => turn.lost > 0;

/** The least round number that is at or above this one, and whose half is round too. */
function ceiling(value) {
  if (value <= 0) return 1;
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].find((step) => step * power >= value);
}

function bar(kind, value, top) {
  if (!value) return null;
  const node = el(`i.${kind}`);
  node.style.height = `${(100 * value) / top}%`;
  return node;
}

function axis(top, format, shares) {
  return el("div.axis", shares.map((share) => el("span", share ? format(top * share) : "0")));
}

function tokenColumn(turn, top) {
  const lost = Math.min(turn.lost, turn.miss);
  return el(
    "div.column",
    bar("hit", turn.hit, top),
    bar("lost", lost, top),
    bar("miss", turn.miss - lost, top),
    bar("unknown", turn.unknown, top),
    isBreak(turn) && el("b.mark.break", "▼"),
    turn.outcome === "failed" && el("b.mark.failure", "✕"),
  );
}

function legend(turns) {
  const entry = (swatch, text) => el("span", swatch, text);
  return el(
    "div.legend",
    entry(el("i.hit"), "cache hit"),
    entry(el("i.miss"), "miss"),
    turns.some(isBreak) && entry(el("i.lost"), "lost to a break"),
    turns.some((turn) => turn.unknown) && entry(el("i.unknown"), "cache not reported"),
    turns.some((turn) => turn.outcome === "failed") && entry(el("b.failure", "✕"), "failed"),
  );
}

function turnFacts(turn, money) {
  return joined(
    turn.outcome === "failed" && turn.status >= 400 ? `failed with status ${turn.status}` : turn.outcome,
    turn.restored && `reasoning restored in ${plural(turn.restored, "turn")}`,
    turn.hit + turn.miss > 0 && `${count(turn.hit)} hit, ${count(turn.miss)} missed`,
    turn.unknown && `${count(turn.unknown)} prompt tokens`,
    turn.lost && `${count(turn.lost)} lost to a break`,
    turn.first_token !== null && `first token in ${duration(turn.first_token)}`,
    turn.cost !== null && money(turn.cost),
  );
}

/** The chart is one slider: the pointer and the arrow keys choose the turn that is spelt out. */
function chart(turns, money, chosen, onChoose) {
  const top = ceiling(Math.max(...turns.map(promptOf)) * 1.08);
  const slowest = ceiling(Math.max(...turns.map((turn) => turn.first_token ?? 0)));
  const every = Math.ceil(turns.length / MAX_AXIS_LABELS);
  const tokens = turns.map((turn) => tokenColumn(turn, top));
  const waits = turns.map((turn) => el("div.column", bar("wait", turn.first_token, slowest)));
  const labels = turns.map((turn, at) => el("div.column", at % every === 0 && el("span", count(turn.turn))));
  const streamed = turns.some((turn) => turn.first_token !== null);
  const readout = el("p.readout");
  const slider = having(
    {
      tabindex: 0,
      role: "slider",
      "aria-label": "Turn",
      "aria-valuemin": turns[0].turn,
      "aria-valuemax": turns.at(-1).turn,
      "data-key": "chart",
    },
    el(
      turns.length > 60 ? "div.plots.dense" : "div.plots",
      axis(top, brief, [1, 0.5, 0]),
      el("div.plot.tokens", tokens),
      streamed && [
        el("h3", "Time to first token"),
        axis(slowest, duration, [1, 0]),
        el("div.plot.waits", waits),
      ],
      el("div.labels", labels),
    ),
  );

  let index = 0;
  function show(wanted) {
    for (const row of [tokens, waits]) row[index].classList.remove("chosen");
    index = Math.max(0, Math.min(turns.length - 1, wanted));
    for (const row of [tokens, waits]) row[index].classList.add("chosen");
    const turn = turns[index];
    const facts = turnFacts(turn, money);
    readout.replaceChildren(el("strong", `Turn ${turn.turn}`), ` ${facts} `, ...turn.codes.map((code) => el("code", code)));
    having({ "aria-valuenow": turn.turn, "aria-valuetext": joined(`Turn ${turn.turn}`, facts, ...turn.codes) }, slider);
  }
  function choose(wanted) {
    show(wanted);
    onChoose(turns[index].turn);
  }

  for (const row of [tokens, waits]) {
    row.forEach((column, at) => (column.onpointermove = column.onpointerdown = () => choose(at)));
  }
  slider.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10, Home: -Infinity, End: Infinity }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(index + step);
  };
  const places = [turns.findLastIndex((turn) => turn.turn === chosen), turns.findLastIndex(isBreak), turns.length - 1];
  show(places.find((place) => place >= 0));
  return [el("div.head", el("h3", "Prompt tokens by turn"), legend(turns)), slider, readout];
}
