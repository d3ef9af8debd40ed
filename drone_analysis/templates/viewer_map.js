// The map and its legend draw with the same strokes and marks.
const LINES = {
  route: [INK, 1, [5, 4]],
  planned: [INK, 1.3, [1.5, 3]],
  ahead: ["#1d253066", 1.2],
  other: [OTHER, 2],
  otherAhead: [`${OTHER}77`, 1.2],
};
const MARKS = {
  waypoint: (pen, at) => disc(pen, at, 3.5, "#fff", INK),
  due: (pen, at) => disc(pen, at, 4, INK, "#fff"),
  subgoal: (pen, at) => polygon(pen, at, 4, 6, EVENT_COLOURS.subgoal, "#fff"),
  deadlock: (pen, at, colour = EVENT_COLOURS.deadlock) => polygon(pen, at, 3, 6, colour, "#fff"),
  failure: (pen, at, colour = EVENT_COLOURS.failure) => disc(pen, at, 5.5, colour, "#fff"),
};

/** In the cycle that asks, that query's own, though it is set only when the answer comes. */
function subgoalAt(row) {
  const query = queryAt(row);
  if (query?.row === row) return query.subgoal?.point ?? null;
  return cycles.ctrl_has_subgoal[row] ? [cycles.target_x[row], cycles.target_y[row]] : null;
}

class FlightMap {
  static CLOSE_UP_M = 70;

  constructor(canvas) {
    this.canvas = canvas;
    this.ground = new Image();
    if (story.map.picture) this.ground.src = story.map.picture;
  }

  /** From NED metres to the canvas. */
  at(x, y) {
    return [this.width / 2 + (y - this.east) * this.scale, this.height / 2 - (x - this.north) * this.scale];
  }

  track(run) {
    return run.cycles.pos_x.map((x, row) => this.at(x, run.cycles.pos_y[row]));
  }

  nearestRow(x, y) {
    const gaps = this.track(story).map((point) => Math.hypot(point[0] - x, point[1] - y));
    return gaps.reduce((best, gap, row) => (gap < gaps[best] ? row : best), 0);
  }

  draw(row, closeUp, other) {
    ({ clientWidth: this.width, clientHeight: this.height } = this.canvas);
    const pen = penFor(this.canvas);
    const [west, east, south, north] = story.map.bounds;
    this.scale = this.width / (closeUp ? FlightMap.CLOSE_UP_M : east - west);
    this.east = closeUp ? cycles.pos_y[row] : (west + east) / 2;
    this.north = closeUp ? cycles.pos_x[row] : (south + north) / 2;
    if (this.ground.naturalWidth) {
      pen.drawImage(this.ground, ...this.at(north, west), (east - west) * this.scale, (north - south) * this.scale);
    }
    const route = story.route.map(([x, y]) => this.at(x, y));
    stroke(pen, route, ...LINES.route);
    stroke(pen, story.planned.map(([x, y]) => this.at(x, y)), ...LINES.planned);
    if (other) this.drawOther(pen, other, rowAt(other, cycles.t[row]));
    const track = this.track(story);
    this.drawTrack(pen, track, row);
    route.slice(1).forEach((point) => MARKS.waypoint(pen, point));
    this.drawTroubles(pen, story, track);
    this.drawDrone(pen, track[row], row);
    this.drawScale(pen);
  }

  drawOther(pen, other, row) {
    const track = this.track(other);
    stroke(pen, track.slice(row), ...LINES.otherAhead);
    stroke(pen, track.slice(0, row + 1), ...LINES.other);
    this.drawTroubles(pen, other, track, OTHER);
    disc(pen, track[row], 4.5, "#fff", OTHER);
  }

  drawTrack(pen, track, row) {
    stroke(pen, track.slice(row), ...LINES.ahead);
    for (let start = 0, end = 1; end <= row; end += 1) {
      if (end === row || cycles.route[end] !== cycles.route[start]) {
        stroke(pen, track.slice(start, end + 1), routeColour(start), 2.5);
        start = end;
      }
    }
  }

  drawTroubles(pen, run, track, colour) {
    for (const { kind, row } of run.events) {
      if (kind === "deadlock" || kind === "failure") MARKS[kind](pen, track[row], colour);
    }
  }

  drawDrone(pen, here, row) {
    const heading = ((cycles.yaw_deg[row] - 90) * Math.PI) / 180;
    const half = (story.camera.fov_deg * Math.PI) / 360;
    pen.beginPath();
    pen.moveTo(...here);
    pen.arc(...here, Math.max(15 * this.scale, 18), heading - half, heading + half);
    pen.fillStyle = "#0072b238";
    pen.fill();
    MARKS.due(pen, this.at(...story.waypoints[Math.min(cycles.wp_index[row], story.waypoints.length - 1)]));
    const subgoal = subgoalAt(row);
    if (subgoal) {
      stroke(pen, [here, this.at(...subgoal)], EVENT_COLOURS.subgoal, 1.2);
      MARKS.subgoal(pen, this.at(...subgoal));
    }
    disc(pen, here, 4.5, "#fff", "#0072b2");
  }

  drawScale(pen) {
    const metres = roundFigure(this.width / 5 / this.scale);
    const y = this.height - 12;
    stroke(pen, [[12, y], [12 + metres * this.scale, y]], INK, 2);
    pen.fillStyle = INK;
    pen.fillText(`${metres} m`, 12, y - 5);
  }
}

function showLegend(other) {
  const line = (...style) => (pen) => stroke(pen, [[0, 6], [18, 6]], ...style);
  const mark = (name) => (pen) => MARKS[name](pen, [9, 6]);
  const met = (kind) => [story, other].some((run) => run?.events.some((event) => event.kind === kind));
  const keys = [
    ...[...new Set(cycles.route)].map((route) => [route, line(story.colours[route] ?? MUTED, 3)]),
    [_("still to fly"), line(...LINES.ahead)],
    [_("mission"), line(...LINES.route)],
    story.planned.length && [_("planned route"), line(...LINES.planned)],
    [term("waypoint"), mark("waypoint")],
    [_("next waypoint"), mark("due")],
    cycles.ctrl_has_subgoal.includes(true) && [term("subgoal"), mark("subgoal")],
    met("deadlock") && [term("deadlock"), mark("deadlock")],
    met("failure") && [term("failure"), mark("failure")],
    other && [other.cell, line(...LINES.other)],
  ];
  const key = ([name, draw]) => {
    const canvas = element("canvas");
    draw(penFor(canvas, 18, 12));
    return element("span", {}, canvas, name);
  };
  byId("legend").replaceChildren(...keys.filter(Boolean).map(key));
}
