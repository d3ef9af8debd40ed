const tenths = (value) => number(value, 1);
const measure = (value, unit) => (value === null ? "–" : `${tenths(value)} ${unit}`);
const dot = (colour) => element("i", { className: "dot", style: `background:${colour}` });

function fill(table, pairs) {
  const line = ([name, ...value]) => element("tr", {}, element("th", {}, name), element("td", {}, ...value));
  table.replaceChildren(...pairs.map(line));
}

function showState(row) {
  const now = Object.fromEntries(Object.entries(cycles).map(([name, values]) => [name, values[row]]));
  const joined = (...parts) => parts.filter(Boolean).join(" · ") || "–";
  const distmin = story.distmin.findLast((metres, at) => at <= row && metres !== null) ?? null;
  const command = { ahead: tenths(now.cmd_vx), right: tenths(now.cmd_vy), up: tenths(-now.cmd_vz), turn: number(now.cmd_yaw_rate, 0) };
  const place = { x: tenths(now.pos_x), y: tenths(now.pos_y), altitude: tenths(-now.pos_z), yaw: number(now.yaw_deg, 0) };
  const field = { ttc: measure(now.field_centro_ttc_s, "s"), n: Math.round(9 * now.field_blocked_fraction) };
  fill(byId("state"), [
    [_("Decision"), dot(routeColour(row)), joined(now.route, now.action)],
    [_("Arm's state"), now.ctrl_takeoff ? _("take-off") : now.ctrl_state || "–"],
    [_("Waypoint"), joined(now.wp_label, measure(now.dist_to_wp_m, "m"), now.ctrl_has_subgoal && _("by a sub-goal"))],
    [_("Position"), _("x {x} · y {y} · altitude {altitude} m · yaw {yaw}°", place)],
    [_("Speed"), joined(measure(speeds[row], "m/s"), now.ctrl_speed_cap !== null && _("capped at {speed}", { speed: tenths(now.ctrl_speed_cap) }))],
    [_("Command"), _("ahead {ahead} · right {right} · up {up} m/s · {turn}°/s", command)],
    [_("Obstacle field"), joined(term(now.field_source), _("TTC ahead {ttc} · {n} of 9 blocked", field))],
    [_("Truth"), now.has_collided
      ? _("contact with {object}", { object: now.collision_object })
      : _("clearance {clearance} · DistMin {distmin}", { clearance: measure(now.clearance_m, "m"), distmin: measure(distmin, "m") })],
    [_("Stall signals"), joined(
      now.ctrl_stopped_cycles && _("cycles stopped: {n}", { n: now.ctrl_stopped_cycles }),
      now.ctrl_no_progress_cycles && _("cycles without progress: {n}", { n: now.ctrl_no_progress_cycles }),
      now.ctrl_imu_contact && _("IMU contact"),
      now.ctrl_blind_wall && _("blind wall"),
    )],
    [_("Latency"), measure(now.latency_graph_ms, "ms")],
  ]);
  if (byId("everything").open) fill(byId("columns"), Object.entries(now).map(([name, value]) => [name, `${value ?? ""}`]));
}

function listEvents(go) {
  const item = ({ row, kind, text }) => {
    const parts = [[`${tenths(cycles.t[row])} s`], [dot(eventColour(kind)), term(kind)], [text]];
    const onclick = ({ currentTarget: button }) => {
      const { top } = button.getBoundingClientRect();
      go(row);
      scrollBy(0, button.getBoundingClientRect().top - top); // a panel above it may have grown
    };
    return element("li", {}, element("button", { onclick }, ...parts.map((part) => element("span", {}, ...part))));
  };
  byId("events").replaceChildren(...story.events.map(item));
}

let shownEventRow;

/** The list follows the flight, but never while it is under the pointer. */
function showEvents(row) {
  const list = byId("events");
  const index = lastAtOrBefore(story.events, row);
  if (story.events[index]?.row === shownEventRow) return;
  shownEventRow = story.events[index]?.row;
  story.events.forEach((event, at) => list.children[at].firstChild.classList.toggle("current", event.row === shownEventRow));
  const item = list.children[index];
  if (!item || list.matches(":hover")) return;
  const top = item.offsetTop - list.scrollTop;
  if (top < 0 || top + item.offsetHeight > list.clientHeight) list.scrollTop = item.offsetTop - list.clientHeight / 2;
}
