// The scripts of this folder are joined into one module. This one makes elements and words.

const DIALECTS = { chat: "Chat", messages: "Messages", responses: "Responses" };
const NOTHING = "–";

/** An element, from "tag.class.class". A string child is always a text node, never markup. */
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat().filter(Boolean));
  return node;
}

function having(attributes, node) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

const byId = (id) => document.getElementById(id);
const count = new Intl.NumberFormat("en").format;
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const promptOf = (sums) => sums.hit + sums.miss + sums.unknown;
const modelName = (model) => model || "(no model)";

function percent(part, whole) {
  // Rounded down, so that 100% means all.
  return whole ? `${Math.floor((1000 * part) / whole) / 10}%` : NOTHING;
}

const hitRate = (sums) => percent(sums.hit, sums.hit + sums.miss);

function duration(seconds) {
  if (seconds === null) return NOTHING;
  return seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
}

const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const dayAndTime = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

function clock(time) {
  const date = new Date(time * 1000);
  if (Number.isNaN(date.getTime())) return NOTHING;
  return (date.toDateString() === new Date().toDateString() ? timeOfDay : dayAndTime).format(date);
}

/** A function that writes money. Small sums keep enough digits to be told apart. */
function moneyIn(currency) {
  const [cents, fine] = [2, 4].map(
    (digits) => new Intl.NumberFormat("en", { style: "currency", currency, minimumFractionDigits: digits }),
  );
  return (amount) => {
    if (amount === null) return NOTHING;
    if (amount > 0 && amount < 0.0001) return `<${fine.format(0.0001)}`;
    return (amount >= 1 || amount === 0 ? cents : fine).format(amount);
  };
}

/** Columns are pairs of a title and a function of the row. A title after "#" heads numbers. */
function table(label, columns, rows) {
  const cell = (tag, title, content) => el(title.startsWith("#") ? `${tag}.number` : tag, content);
  const head = el("tr", columns.map(([title]) => cell("th", title, title.replace("#", ""))));
  const body = rows.map((row) => el("tr", columns.map(([title, of]) => cell("td", title, of(row)))));
  return having(
    { tabindex: 0, role: "region", "aria-label": label, "data-key": label },
    el("div.scroll", el("table", el("thead", head), el("tbody", body))),
  );
}
