// The address after # says what shows: a section, and for the sentences the tags that each must have.
// Users' text enters the page only as text nodes.

const PAGE_SIZE = 50;
const CHOICES = ["model", "direction", "kind"];
const MARKS = ["repeated", "unsupported", "changed"];
const KINDS = {
  anh: "natural hallucination by Raunak's rule",
  check_hallucination: "flagged by check",
  check_reference: "reference flagged by check",
  natural: "natural too",
  repeated: "same output for other sources",
  repeated_across: "same output from other models",
};

const $ = (id) => document.getElementById(id);
const form = document.querySelector("form");
const scoreNames = JSON.parse($("sentences").dataset.scores);
const graphemes = new Intl.Segmenter();
const unpacked = new Map();
let pending = [];

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function unpack(id) {
  if (!unpacked.has(id)) {
    const letters = atob($(id).textContent);
    const bytes = new Uint8Array(letters.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
    unpacked.set(id, new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json());
  }
  return unpacked.get(id);
}

const valuesOf = (tags, key) => tags.filter((tag) => tag.startsWith(`${key}=`)).map((tag) => tag.slice(key.length + 1));
const inWords = (name) => name.replaceAll("_", " ");
const kindName = (kind) => KINDS[kind] ?? inWords(kind);
const folded = (text) => text.normalize("NFKC").toLowerCase();
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const query = () => new URLSearchParams(location.hash.split("?")[1]);

// Cards

function highlighted(text) {
  const letters = [...text.text];
  const looks = letters.map(() => ({ marks: [] }));
  for (const mark of MARKS) {
    for (const [start, end] of text[mark] ?? []) for (let i = start; i < end; i++) looks[i].marks.push(mark);
  }
  const shades = text.shades ?? [];
  for (let token = 0, place = 0; token < shades.length; token += 3) {
    const [gap, length, share] = shades.slice(token, token + 3);
    for (const look of looks.slice(place + gap, (place += gap + length))) Object.assign(look, { share, token });
  }
  // A letter and its vowel signs stay in one element, or they would be drawn apart.
  const spans = [];
  let place = 0, last;
  for (const { segment } of graphemes.segment(text.text)) {
    const { marks, share, token } = looks[place];
    if (last !== (last = `${marks} ${token}`)) {
      spans.push(element("span", { className: marks.join(" ") }));
      if (share !== undefined) {
        spans.at(-1).classList.add("shade");
        spans.at(-1).style.setProperty("--share", share);
        spans.at(-1).title = `${share}% from the source`;
      }
    }
    spans.at(-1).textContent += segment;
    place += [...segment].length;
  }
  return spans.length ? spans : [element("i", { lang: "en" }, "(empty)")];
}

function labelled(text) {
  const shown = element("dd", { dir: "auto", lang: text.lang });
  const reveal = () => shown.replaceChildren(...highlighted(text));
  if (text.toxic && !$("toxic").checked) {
    const onclick = () => (reveal(), Object.assign(shown, { tabIndex: -1 }).focus());
    shown.append(element("button", { type: "button", lang: "en", onclick }, "Show toxic text"));
  } else reveal();
  return [element("dt", {}, text.label, ...(text.flagged ? [tag("flagged")] : [])), shown];
}

const tag = (text) => element("span", { className: "tag" }, text);

function drawn({ card, tags, limits }) {
  const [place] = [...valuesOf(tags, "language"), ...valuesOf(tags, "direction")];
  const name = card.model ? `${card.model} · ${place} · sentence ${card.id}` : `Line ${card.id}`;
  const labels = [...valuesOf(tags, "kind").map(kindName), ...valuesOf(tags, "of_study")];
  if (card.status && card.status !== "ok") labels.push(inWords(card.status));
  const scores = Object.entries(card.scores).map(([score, value]) => {
    const rule = limits?.[score] ? [element("span", { className: "rule" }, ` (${limits[score]})`)] : [];
    return element("span", {}, `${scoreNames[score]} `, element("b", {}, value), ...rule);
  });
  const details = Object.entries(card.details).map(([key, value]) =>
    element("span", {}, `${inWords(key)}: `, element("bdi", {}, value)),
  );
  const item = element("li", {}, element("h3", { tabIndex: -1 }, name, ...labels.flatMap((label) => [" ", tag(label)])));
  item.append(element("dl", {}, ...card.texts.flatMap(labelled)), element("p", { className: "scores" }, ...details, ...scores));
  if (card.others.length) {
    const flagged = card.others.filter((other) => other.flagged).length;
    const summary = element("summary", {}, `What ${counted(card.others.length, "other model")} said (${flagged} flagged)`);
    item.append(element("details", {}, summary, element("dl", {}, ...card.others.flatMap(labelled))));
  }
  return item;
}

function showMore() {
  const items = pending.splice(0, PAGE_SIZE).map(drawn);
  $("cards").append(...items);
  $("more").hidden = !pending.length;
  return items[0];
}

// Filters

function offer(select, values, chosen, all) {
  const names = select.name === "kind" ? kindName : String;
  const options = [...new Set([...values, chosen].filter(Boolean))].map((value) => new Option(names(value), value));
  select.replaceChildren(...(all ? [new Option("all", "")] : []), ...options);
  select.value = chosen ?? "";
  select.parentElement.hidden = options.length < (all ? 1 : 2);
}

function showFilters(index, study, wanted) {
  const tags = [...new Set(index[study].groups.flatMap((group) => group.tags))];
  offer(form.study, Object.keys(index), study, false);
  for (const key of CHOICES) offer(form[key], valuesOf(tags, key), wanted.get(key), true);
  if (document.activeElement !== form.q) form.q.value = wanted.get("q") ?? "";
  const further = [...wanted].filter(([key, value]) => form.elements[key]?.value !== value && key !== "q");
  $("narrowed").replaceChildren(
    ...further.map(([key, value]) => {
      const onclick = () => (wanted.delete(key, value), go(wanted), form.q.focus());
      const name = `${inWords(key)}: ${key === "kind" ? kindName(value) : value}`;
      return element("button", { type: "button", onclick, ariaLabel: `Remove the filter ${name}` }, `${name} ×`);
    }),
  );
}

function go(wanted, replace = false) {
  history[replace ? "replaceState" : "pushState"](null, "", `#sentences?${wanted}`);
  showSentences();
}

async function showSentences() {
  const [hash, wanted, index] = [location.hash, query(), await unpack("index")];
  const study = wanted.get("study") ?? Object.keys(index)[0];
  $("cards").replaceChildren();
  $("more").hidden = true;
  if (!Object.hasOwn(index, study)) return void ($("found").textContent = `This page has no study named ${study}.`);
  $("found").textContent = "Looking…";
  showFilters(index, study, wanted);

  const { groups, limits, elsewhere } = index[study];
  const needed = [...wanted].filter(([key]) => key !== "study" && key !== "q").map((pair) => pair.join("="));
  const matching = new Set(groups.filter((group) => needed.every((tag) => group.tags.includes(tag))));
  const chunks = [...new Set([...matching].filter((group) => group.held).map((group) => group.chunk))];
  const cards = (await Promise.all(chunks.sort((a, b) => a - b).map((chunk) => unpack(`chunk-${chunk}`)))).flat();
  if (hash !== location.hash) return;

  const sought = folded(wanted.get("q") ?? "").trim();
  const holds = (card) => (card.folded ??= folded(card.texts.map((text) => text.text).join("\n"))).includes(sought);
  const found = cards.filter((card) => matching.has(groups[card.tags]) && (!sought || holds(card)));
  pending = found.map((card) => ({ card, tags: groups[card.tags].tags, limits: limits[card.model] }));

  const lacking = [...matching].reduce((sum, group) => sum + group.total - group.held, 0);
  const placing = (tag) => /^(direction|language|of_study)=/.test(tag);
  const sentences = new Set(pending.map(({ card, tags }) => [card.id, ...tags.filter(placing)].join())).size;
  let said = counted(found.length, "row") + (sentences < found.length ? `, of ${counted(sentences, "sentence")}.` : ".");
  if (lacking) said += ` The page had no room for ${lacking.toLocaleString("en")} more${sought && ", which were not searched"}. ${elsewhere}`;
  $("found").textContent = said;
  $("cards").replaceChildren();
  showMore();
}

// Views

function showView(moveFocus) {
  const sections = [...document.querySelectorAll("main > section")];
  const asked = [location.hash.slice(1).split("?")[0]];
  const shown = sections.find(({ id }) => asked.includes(id) || asked.includes(encodeURI(id))) ?? sections[0];
  for (const section of sections) section.hidden = section !== shown;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${shown.id}` ? "page" : null;
  }
  if (moveFocus) shown.querySelector("h2").focus({ preventScroll: true });
  if (shown.id === "sentences") {
    scrollTo(0, 0);
    showSentences();
  }
}

form.onsubmit = (event) => event.preventDefault();
form.oninput = ({ target: { name, value } }) => {
  if (!name) return showSentences();
  const wanted = name === "study" ? new URLSearchParams() : query();
  // A choice replaces the filters that it would contradict.
  for (const key of name === "direction" ? ["resource", "side", "directions"] : []) wanted.delete(key);
  value ? wanted.set(name, value) : wanted.delete(name);
  go(wanted, name === "q");
};
$("more").onclick = () => showMore().firstChild.focus();
for (const mark of document.querySelectorAll("svg path[aria-label]")) {
  const tip = mark.appendChild(document.createElementNS(mark.namespaceURI, "title"));
  tip.textContent = mark.getAttribute("aria-label");
}
addEventListener("hashchange", () => showView(true));
showView(false);
