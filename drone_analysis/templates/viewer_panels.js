/** Strings among the children become text nodes, so nothing from a run is ever parsed as HTML. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const fixed = (value, digits = 1) => (value === null ? "–" : value.toFixed(digits).replace(/^-(0\.?0*)$/, "$1"));
const measure = (value, unit) => (value === null ? "none" : `${fixed(value)} ${unit}`);
const dot = (colour) => element("i", { className: "dot", style: `background:${colour}` });
const lastAtOrBefore = (items, row) => items.findLastIndex((item) => item.row <= row);

function fill(table, pairs) {
  const line = ([name, ...value]) => element("tr", {}, element("th", {}, name), element("td", {}, ...value));
  table.replaceChildren(...pairs.map(line));
}

function showState(row) {
  const now = Object.fromEntries(Object.entries(cycles).map(([name, values]) => [name, values[row]]));
  const signals = [
    now.ctrl_stopped_cycles && `stopped for ${now.ctrl_stopped_cycles}`,
    now.ctrl_no_progress_cycles && `no progress for ${now.ctrl_no_progress_cycles}`,
    now.ctrl_imu_contact && "IMU contact",
    now.ctrl_blind_wall && "blind wall",
  ];
  const cap = now.ctrl_speed_cap === null ? "" : `, capped at ${fixed(now.ctrl_speed_cap)}`;
  const distmin = story.distmin[row - (row % 5)];
  fill(byId("state"), [
    ["Decision", dot(routeColour(row)), `${now.route} · ${now.action}`],
    ["Arm's state", now.ctrl_takeoff ? "take-off" : now.ctrl_state || "–"],
    ["Waypoint", `${now.wp_label}, ${fixed(now.dist_to_wp_m)} m${now.ctrl_has_subgoal ? ", by a sub-goal" : ""}`],
    ["Position", `x ${fixed(now.pos_x)}, y ${fixed(now.pos_y)}, altitude ${fixed(-now.pos_z)} m, yaw ${fixed(now.yaw_deg, 0)}°`],
    ["Speed", `${fixed(speeds[row])} m/s${cap}`],
    ["Command", `ahead ${fixed(now.cmd_vx)}, right ${fixed(now.cmd_vy)}, up ${fixed(-now.cmd_vz)} m/s, ${fixed(now.cmd_yaw_rate, 0)}°/s`],
    ["Field", `${now.field_source}, TTC ahead ${measure(now.field_centro_ttc_s, "s")}, ${Math.round(9 * now.field_blocked_fraction)} of 9 blocked`],
    ["Truth", now.has_collided ? `contact with ${now.collision_object}` : `clearance ${measure(now.clearance_m, "m")}, DistMin ${measure(distmin, "m")}`],
    ["Stall cycles", signals.filter(Boolean).join(", ") || "–"],
    ["Latency", `${fixed(now.latency_graph_ms)} ms`],
  ]);
  if (byId("everything").open) fill(byId("columns"), Object.entries(now).map(([name, value]) => [name, `${value ?? ""}`]));
}

let stills; // parsed when first needed, since they are most of the page
let shownQuery;

function viewOf(frameRow, view) {
  stills ??= JSON.parse(byId("stills").textContent);
  const cell = (free, index) => {
    const depth = view.depth[index];
    const text = depth === null ? (free ? "free" : "no") : `${Math.floor(depth)}`;
    return element("span", { className: free ? "free" : "blocked" }, text);
  };
  return element(
    "div",
    { className: "view", style: `aspect-ratio:${story.camera.width / story.camera.height}` },
    stills[frameRow] ? element("img", { src: stills[frameRow], alt: `Frame of cycle ${frameRow + 1}` }) : "",
    element("div", { className: "cells" }, ...(view ? view.free.map(cell) : [])),
  );
}

function showQuery(row) {
  const index = lastAtOrBefore(story.queries, row);
  if (index === shownQuery) return;
  shownQuery = index;
  const query = story.queries[index];
  if (!query) {
    const text = story.queries.length ? "Nothing has been asked yet." : "This run asked nothing.";
    byId("query").replaceChildren(element("p", { className: "quiet" }, text));
    return;
  }
  const { answer, goal: [label, distance, azimuth, elevation] } = query;
  const settled = query.settled === null ? "" : `, settled in cycle ${query.settled + 1}`;
  const notes = [
    label && `To ${label}: ${fixed(distance, 0)} m, ${fixed(azimuth, 0)}° right, ${fixed(elevation, 0)}° up`,
    answer ? `${answer.source}: ${answer.status}, computed in ${fixed(answer.latency)} ms; figures are metres` : "No answer",
  ];
  const texts = [["Prompt", answer?.prompt], ["Reply", answer?.raw]].filter(([, text]) => text);
  byId("query").replaceChildren(
    element("p", {}, element("strong", {}, `${query.kind} #${query.id}: ${query.outcome}`), ` · asked in cycle ${query.row + 1}${settled}`),
    element("div", { className: "views" }, ...query.frames.map((frameRow, at) => viewOf(frameRow, query.views[at]))),
    ...notes.filter(Boolean).map((note) => element("p", { className: "quiet" }, note)),
    ...texts.map(([name, text]) => element("details", { open: name === "Reply" }, element("summary", {}, name), element("pre", {}, text))),
  );
}

function listEvents(go) {
  const item = ({ row, kind, text }) => {
    const parts = [[`${fixed(cycles.t[row])} s`], [dot(eventColour(kind)), kind], [text]];
    return element("li", {}, element("button", { onclick: () => go(row) }, ...parts.map((part) => element("span", {}, ...part))));
  };
  byId("events").replaceChildren(...story.events.map(item));
  const key = (route) => element("span", {}, dot(story.colours[route] ?? MUTED), route);
  byId("legend").replaceChildren(...[...new Set(cycles.route)].map(key));
}

function showEvent(row) {
  const list = byId("events");
  const current = list.children[lastAtOrBefore(story.events, row)]?.firstChild;
  if (current?.className === "current") return;
  list.querySelector(".current")?.classList.remove("current");
  if (!current) return;
  current.className = "current";
  list.scrollTop = current.offsetTop - list.clientHeight / 2;
}
