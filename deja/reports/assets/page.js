// Draws the data that deja/reports/page.py embeds. Stored text only ever becomes text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const DAY = 86400000;
const PAGE_SIZES = { lessons: 4, recalls: 8, conversations: 12 };
const LAYERS = ["overhead", "conversation", "results", "memory"];
const FILTERS = ["text", "project", "agent", "period"];
const CONTROLS = [...FILTERS, "measure"];
const MISSING = "–";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const counted = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;
const ratio = (value) => (value === null ? MISSING : `${value < 10 ? value.toFixed(1) : whole(value)}:1`);
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const isoDay = (time) => new Date(time).toISOString().slice(0, 10);

function percent(share) {
  if (share === null) return MISSING;
  if (share > 0 && share < 0.0001) return "<0.01%";
  return `${(share * 100).toFixed((share > 0 && share < 0.01) || (share > 0.99 && share < 1) ? 2 : 0)}%`;
}

function localTime(timestamp) {
  const time = new Date(timestamp);
  return new Date(time - time.getTimezoneOffset() * 60000).toISOString().slice(0, 16).replace("T", " ");
}

function html(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
const chosen = (id) => byId(id).value;

const axisTitle = (x, y, anchor, text) => svg("text", { class: "axis", x, y, "text-anchor": anchor }, text);

// A lesson is no one agent's.
const belongs = (item) =>
  ["", item.project_id].includes(chosen("project")) && (!("agent" in item) || ["", item.agent].includes(chosen("agent")));

function matches(item) {
  const fields = [item.id, item.project, item.agent, item.title, item.prompt, item.block, ...(item.lines ?? [])];
  const text = joined(...fields).toLowerCase();
  return chosen("text").toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

// Only the project's name gives way when room is short.
function facts(project, ...rest) {
  const name = html("span", "project clipped", project ?? "");
  name.title = project ?? "";
  return html("span", "note facts", ...(project ? [name] : []), html("span", "", (project ? "· " : "") + joined(...rest)));
}

function drawFigures() {
  const figures = data.figures[["project", "agent", "period"].map(chosen).join("/")];
  byId("figures").hidden = !figures;
  byId("figures").replaceChildren(...(figures ? figureCards(figures) : []));
  byId("clear").hidden = Boolean(figures);
  byId("summary").textContent = figures
    ? joined(
        counted(figures.conversations, "conversation"),
        counted(figures.prompts, "prompt"),
        `${whole(figures.only_in_deja)} kept only by deja`,
        data.selection && `limited to ${data.selection}`,
      )
    : "No history matches the filters.";
}

function drawNothing() {
  for (const part of document.querySelectorAll("#filter, section")) part.hidden = true;
  byId("welcome").hidden = Boolean(data.selection);
  byId("summary").textContent = data.selection
    ? `No history matches ${data.selection}. Run deja view without that.`
    : "There is no history here yet.";
}

function figureCards(figures) {
  const { silence, injected } = figures;
  const card = (title, value, note) =>
    html("div", "card", html("h3", "", title), html("strong", "", value), html("p", "note", note));
  const spreadCard = (title, { hook, mcp }, format) => {
    const [name, first] = hook.count ? ["hook", hook] : ["MCP", mcp];
    if (!first.count) return card(title, MISSING, "no retrievals yet");
    const other = hook.count && mcp.count && `MCP ${format(mcp.median)}, p95 ${format(mcp.p95)}`;
    return card(title, format(first.median), joined(`${name} median, p95 ${format(first.p95)}`, other));
  };
  const flow = `${short(figures.input_tokens)} tokens in, ${short(figures.output_tokens)} out`;
  const silent = `${whole(silence.silent)} of ${counted(silence.prompts, "prompt")} got no block`;
  const share = injected.share_of_input && `${percent(injected.share_of_input)} of all input`;
  const sent = injected.blocks ? `~${short(injected.estimated_tokens_sent)}` : MISSING;
  const cost = joined(`tokens, from ${counted(injected.blocks, "block")}`, share);
  return [
    spreadCard("Tokens per retrieval", figures.estimated_tokens_per_retrieval, (tokens) => `~${whole(tokens)}`),
    card("Corpus to retrieval", ratio(figures.corpus_to_retrieval), "a project's stored text to one retrieval, median"),
    spreadCard("Retrieval latency", figures.latency_ms, (ms) => `${ms.toFixed(1)} ms`),
    card("Prompt to output", ratio(figures.prompt_to_output), figures.replies ? flow : "no usage recorded"),
    card("Silence", percent(silence.share), silence.prompts ? silent : "the hook has seen no prompts yet"),
    card("Injected, with resends", sent, injected.blocks ? cost : "no blocks yet"),
  ];
}

function drawActivity() {
  const rows = data.activity.filter((row) => belongs(row) && ["", ...row.periods].includes(chosen("period")));
  byId("activity-note").textContent = "";
  if (!rows.length) return byId("activity").replaceChildren(html("p", "note", "No activity."));
  const days = rows.map((row) => row.day).sort();
  const start = data.periods[chosen("period")];
  const last = Date.parse(start && data.today > days.at(-1) ? data.today : days.at(-1));
  const first = Math.min(Date.parse(start ?? days[0]), last - 6 * DAY);
  const width = Math.max(120, byId("activity").clientWidth - 32);
  const [left, top, bottom] = [44, 24, 150];
  const span = (last - first) / DAY + 1;
  const step = span * 4 <= width - left ? 1 : 7 * Math.ceil((span * 4) / 7 / (width - left));
  const sums = new Array(Math.ceil(span / step)).fill(0);
  for (const row of rows) sums[Math.floor((Date.parse(row.day) - first) / DAY / step)] += row[chosen("measure")];

  const magnitude = 10 ** Math.floor(Math.log10(Math.max(2, ...sums)));
  const ceiling = magnitude * [2, 3, 4, 6, 8, 10].find((n) => n * magnitude >= Math.max(4, ...sums));
  const y = (value) => bottom - ((bottom - top) * value) / ceiling;
  const slot = (width - left) / sums.length;
  const chart = svg("svg", { height: bottom + 20, role: "img", "aria-label": "Activity over time" });
  chart.append(axisTitle(0, 10, "start", byId("measure").selectedOptions[0].text.toLowerCase()));
  for (const value of [0, ceiling / 2, ceiling]) {
    chart.append(svg("line", { class: "rule", x1: left, x2: width, y1: y(value), y2: y(value) }));
    chart.append(label(left - 8, y(value) + 4, "end", short(value)));
  }
  const labelEvery = Math.ceil(120 / slot);
  sums.forEach((sum, n) => {
    const [x, day] = [left + n * slot, isoDay(first + n * step * DAY)];
    const height = Math.max(1.5, bottom - y(sum));
    const bar = { class: "bar", x: x + slot * 0.12, width: slot * 0.76, y: bottom - height, height };
    if (sum) chart.append(svg("rect", bar, svg("title", {}, `${day}: ${whole(sum)}`)));
    const centre = x + slot / 2;
    if (n % labelEvery === 0 && centre + 32 < width) chart.append(label(centre, bottom + 17, "middle", day));
  });
  byId("activity-note").textContent = step === 1 ? "a bar for each day" : `a bar for each ${step} days`;
  byId("activity").replaceChildren(chart);
}

function lessonRow(lesson) {
  const cost = lesson.wasted_calls
    ? counted(lesson.wasted_calls, "wasted call")
    : `Typed again ${counted(lesson.repeated_prompts, "time")}`;
  const title = html("h3", "", `${cost} in ${counted(lesson.conversations, "conversation")}`);
  const head = html("div", "", title, facts(lesson.project, `last ${localTime(lesson.last).slice(0, 10)}`, lesson.id));
  return html("article", "lesson", head, html("pre", "", lesson.lines.join("\n")));
}

function recallRow(recall, index) {
  const via = recall.via === "prompt" ? "" : recall.via;
  const asked = html("span", "asked clipped", recall.prompt || recall.via);
  const about = facts(recall.project, recall.agent, via, `~${whole(recall.estimated_tokens)} tokens`, localTime(recall.time));
  const row = html("details", "", html("summary", "", asked, about), html("pre", "", recall.block));
  row.open = index === 0;
  return row;
}

function contextChart({ points, peak, window: size, window_source: source, compactions }) {
  const [left, width, top, bottom] = [44, 340, 24, 116];
  const replies = points.at(-1)?.[0] ?? 1;
  const x = (reply) => left + ((width - left) * (reply - 1)) / replies;
  const chart = svg("svg", { role: "img", "aria-label": "Tokens in the context of each reply" });
  const scale = (high, low, ceiling) => (tokens) => low - ((low - high) * tokens) / ceiling;
  const ticks = (y, values, prefix = "") => {
    for (const value of values) {
      chart.append(svg("line", { class: "rule", x1: left, x2: width, y1: y(value), y2: y(value) }));
      chart.append(label(left - 5, y(value) + 4, "end", value ? prefix + short(value) : "0"));
    }
  };
  // A reply is a step, as wide as any other.
  const area = (name, y, tokensOf) => {
    const outline = points.flatMap(([reply, ...parts], n) => {
      const height = y(tokensOf(parts));
      return [x(reply), height, x(points[n + 1]?.[0] ?? replies + 1), height];
    });
    chart.append(svg("polygon", { class: name, points: [left, y(0), ...outline, width, y(0)] }));
  };

  const ceiling = Math.max(size ?? 0, peak, 2);
  const y = scale(top, bottom, ceiling);
  ticks(y, [0, ceiling / 2, ceiling]);
  // The tallest layer goes first, and each lower one is painted over it.
  for (let layer = LAYERS.length; layer > 0; layer--) {
    if (points.some((point) => point[layer])) {
      area(LAYERS[layer - 1], y, (parts) => parts.slice(0, layer).reduce((sum, part) => sum + part));
    }
  }
  for (const reply of compactions) {
    chart.append(svg("line", { class: "compaction", x1: x(reply), x2: x(reply), y1: top, y2: bottom }));
  }
  if (size) chart.append(svg("line", { class: "window", x1: left, x2: width, y1: y(size), y2: y(size) }));
  const against = size ? `window ${short(size)}${source === "assumed" ? ", assumed" : ""}` : "window unknown";
  chart.append(axisTitle(0, 10, "start", "tokens"), label(width, 10, "end", joined(`peak ${short(peak)}`, against)));

  const recalled = Math.max(0, ...points.map((point) => point.at(-1)));
  const floor = recalled ? bottom + 56 : bottom;
  if (recalled) {
    const magnified = scale(bottom + 30, floor, recalled);
    chart.append(axisTitle(0, bottom + 20, "start", "tokens of recalled memory"));
    ticks(magnified, [0, recalled], "~");
    area("memory magnified", magnified, (parts) => parts.at(-1));
  }
  chart.append(label(left, floor + 14, "start", "1"), axisTitle((left + width) / 2, floor + 14, "middle", "reply"));
  if (replies > 1) chart.append(label(width, floor + 14, "end", whole(replies)));
  chart.setAttribute("viewBox", `0 0 ${width} ${floor + 18}`);
  return chart;
}

function conversationCard(conversation) {
  const { usage } = conversation;
  const title = html("h3", "clipped", conversation.title || "Untitled");
  title.title = conversation.title;
  const cached = `${percent(usage.cache_hit_rate)} cached`;
  const memory = conversation.estimated_memory_tokens_sent;
  const totals = joined(counted(usage.replies, "reply", "replies"), `${short(usage.input)} tokens in`, cached);
  return html(
    "article",
    "card",
    title,
    facts(conversation.project, conversation.agent, localTime(conversation.ended)),
    contextChart(conversation),
    html("p", "note", totals),
    html("code", "", `deja budget ${conversation.id}`),
    html("span", "note recalled", memory ? `~${short(memory)} recalled` : ""),
  );
}

function drawList(name, draw, timeOf) {
  const start = data.period_starts[chosen("period")] ?? "";
  const items = data[name].filter((item) => belongs(item) && timeOf(item) >= start && matches(item));
  const [list, more] = [byId(name), byId(`${name}-more`)];
  const recent = name === "lessons" ? "" : " recent";
  const lengthen = (count) => {
    const from = list.children.length;
    const added = items.slice(from, from + count).map((item, n) => draw(item, from + n));
    list.append(...added);
    byId(`${name}-note`).textContent = items.length ? `${from + added.length} of ${items.length}${recent}` : "";
    more.hidden = from + added.length === items.length;
    return added[0];
  };
  list.replaceChildren();
  if (!lengthen(PAGE_SIZES[name])) {
    list.append(html("p", "empty", data[name].length ? `No${recent} ${name} match the filter.` : `No ${name} yet.`));
  }
  // The button may be gone now, so the keyboard goes on from the first of the new rows.
  more.onclick = () => {
    const row = lengthen(4 * PAGE_SIZES[name]);
    const target = row.querySelector("summary") ?? Object.assign(row, { tabIndex: -1 });
    target.focus();
  };
}

function drawAll() {
  drawFigures();
  drawActivity();
  drawList("lessons", lessonRow, (lesson) => lesson.last);
  drawList("recalls", recallRow, (recall) => recall.time);
  drawList("conversations", conversationCard, (conversation) => conversation.ended);
}

// A browser would put the controls back only after the page is drawn, so they opt out and are kept in the history.
function keepControls() {
  history.replaceState(Object.fromEntries(CONTROLS.map((id) => [id, chosen(id)])), "");
}

function restoreControls() {
  for (const id of CONTROLS) {
    const [control, value] = [byId(id), history.state?.[id] ?? chosen(id)];
    if (!control.options || [...control.options].some((option) => option.value === value)) control.value = value;
  }
}

function clearFilters() {
  for (const id of FILTERS) byId(id).value = "";
  byId("text").focus();
  drawAll();
  keepControls();
}

const projects = Object.entries(data.projects).sort(([, a], [, b]) => a.localeCompare(b));
for (const [id, name] of projects) {
  const shared = projects.some(([otherId, otherName]) => otherName === name && otherId !== id);
  byId("project").add(new Option(shared ? `${name} (${id})` : name, id));
}
for (const agent of data.agents.filter(Boolean)) byId("agent").add(new Option(agent, agent));
for (const days of Object.keys(data.periods)) byId("period").add(new Option(`Last ${days} days`, days));
byId("generated").textContent = localTime(data.generated);
if (data.activity.length) {
  byId("filter").addEventListener("input", drawAll);
  byId("measure").addEventListener("input", drawActivity);
  byId("clear").addEventListener("click", clearFilters);
  addEventListener("input", keepControls);
  addEventListener("resize", drawActivity);
  restoreControls();
  drawAll();
} else {
  drawNothing();
}
