"use strict";
// Whatever comes from the service goes into the page as text, never as markup.

const SHOWN_FINDINGS = 3;
const byId = (id) => document.getElementById(id);
const address = (path) => path + location.search; // Carries the token.
const cards = new Map();

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

function showFacts(list, facts) {
  const pairs = Object.entries(facts);
  list.replaceChildren(...pairs.map(([name, value]) => element("div", element("dt", name), element("dd", value ?? "-"))));
}

function showHealth(node, fault, otherwise) {
  node.textContent = fault ?? otherwise;
  node.className = fault ? "bad" : "good";
}

function showSource(name, source, uptime) {
  if (!cards.has(name)) {
    const card = { health: element("p"), facts: element("dl"), picture: element("img") };
    card.picture.alt = `What ${name} sees`;
    byId("sources").append(element("section", element("h2", `${name} (${source.instrument})`), ...Object.values(card)));
    cards.set(name, card);
  }
  const { health, facts, picture } = cards.get(name);
  showHealth(health, source.fault, "Running");
  showFacts(facts, {
    [source.instrument === "sonar" ? "Pings a second" : "Frames a second"]: source.items_per_s,
    Dropped: source.dropped,
    Findings: source.findings,
    Restarts: source.restarts,
  });
  picture.hidden = !source.has_preview;
  if (source.has_preview && picture.complete) picture.src = address(`live/${encodeURIComponent(name)}.jpg`) + `${location.search ? "&" : "?"}at=${uptime}`;
}

function describeFinding(finding) {
  const place = finding.lat == null ? `pixel ${finding.x}, ${finding.y}` : `${finding.lat}, ${finding.lon}`;
  return `${finding.label} ${finding.score} at ${place}`;
}

function describe(entry) {
  if (entry.event) return [entry.event.text];
  if (entry.gap) return [`Not watched for ${entry.gap.duration_s ?? "?"} s: ${entry.gap.reason}`];
  const { findings, warnings, source } = entry.record;
  const more = findings.length > SHOWN_FINDINGS ? [`and ${findings.length - SHOWN_FINDINGS} more`] : [];
  const lines = [...findings.slice(0, SHOWN_FINDINGS).map(describeFinding), ...more, ...warnings];
  const origin = element(entry.has_picture ? "a" : "span", source.split("/").pop());
  if (entry.has_picture) origin.href = address(`pictures/${entry.seq}.jpg`);
  return [origin, "\n" + lines.join("\n")];
}

function show(state) {
  document.title = byId("name").textContent = `EdgeGauge on ${state.name}`;
  const fault = state.journal_fault ? `Journal: ${state.journal_fault}` : "A source is not running";
  showHealth(byId("health"), state.healthy ? null : fault, "All sources are running");
  const outputs = Object.entries(state.outputs).map(([name, { fault, backlog }]) => [
    name.toUpperCase(),
    `${backlog} waiting${fault ? `: ${fault}` : ""}`,
  ]);
  showFacts(byId("board"), {
    Temperature: state.temperature_c == null ? null : `${state.temperature_c.toFixed(0)} °C`,
    "Free disk": `${(state.free_bytes / 1e9).toFixed(2)} GB`,
    Up: `${(state.uptime_s / 3600).toFixed(2)} h`,
    ...Object.fromEntries(outputs),
  });
  for (const [name, source] of Object.entries(state.sources)) showSource(name, source, state.uptime_s);
  const rows = state.recent.map((entry) => {
    const cells = [[entry.seq], [entry.logged.slice(0, 19).replace("T", " ")], [entry.name ?? "-"], describe(entry)];
    return element("tr", ...cells.map((cell) => element("td", ...cell)));
  });
  byId("recent").replaceChildren(...rows);
}

async function refresh() {
  try {
    const answer = await fetch(address("status.json"), { signal: AbortSignal.timeout(5000) });
    show(await answer.json());
    document.body.className = "";
  } catch {
    showHealth(byId("health"), "The service does not answer");
    document.body.className = "stale";
  }
  setTimeout(refresh, 1000);
}

refresh();
