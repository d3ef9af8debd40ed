const byId = (id) => document.getElementById(id);
const story = JSON.parse(byId("story").textContent);
const cycles = story.cycles;
const count = cycles.t.length;
const speeds = cycles.vel_x.map((vx, row) => Math.hypot(vx, cycles.vel_y[row], cycles.vel_z[row]));
const INK = "#1d2530";
const MUTED = "#667080";
const EVENT_COLOURS = {
  waypoint: INK, subgoal: "#0072b2", manoeuvre: "#e69f00", deadlock: "#d55e00",
  scan: "#8e6bbf", escape: "#cc79a7", end: "#17693f", failure: "#c62828",
};
const eventColour = (kind) => EVENT_COLOURS[kind] ?? MUTED;
const routeColour = (row) => story.colours[cycles.route[row]] ?? MUTED;

/** Sizes a canvas to the screen's pixels, and gives a cleared pen that works in CSS pixels. */
function penFor(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px Helvetica, Arial, sans-serif";
  pen.lineJoin = "round";
  return pen;
}

function stroke(pen, points, colour, width, dashes = []) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.setLineDash(dashes);
  pen.stroke();
}

function disc(pen, [x, y], radius, fill, edge) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(pen, { fillStyle: fill, strokeStyle: edge, lineWidth: 1.3 });
  pen.setLineDash([]);
  pen.fill();
  pen.stroke();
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
    const { clientWidth, clientHeight } = this.canvas;
    return [clientWidth / 2 + (y - this.east) * this.scale, clientHeight / 2 - (x - this.north) * this.scale];
  }

  place(row) {
    return this.at(cycles.pos_x[row], cycles.pos_y[row]);
  }

  nearestRow(x, y) {
    const gaps = cycles.t.map((_, row) => Math.hypot(this.place(row)[0] - x, this.place(row)[1] - y));
    return gaps.reduce((best, gap, row) => (gap < gaps[best] ? row : best), 0);
  }

  draw(row, closeUp) {
    const pen = penFor(this.canvas);
    const [west, east, south, north] = story.map.bounds;
    this.scale = this.canvas.clientWidth / (closeUp ? FlightMap.CLOSE_UP_M : east - west);
    this.east = closeUp ? cycles.pos_y[row] : (west + east) / 2;
    this.north = closeUp ? cycles.pos_x[row] : (south + north) / 2;
    if (this.ground.naturalWidth) {
      pen.drawImage(this.ground, ...this.at(north, west), (east - west) * this.scale, (north - south) * this.scale);
    }
    const route = story.route.map(([x, y]) => this.at(x, y));
    stroke(pen, route, INK, 1, [5, 4]);
    stroke(pen, story.planned.map(([x, y]) => this.at(x, y)), INK, 1.3, [1.5, 3]);
    this.drawTrack(pen, row);
    route.slice(1).forEach((point) => disc(pen, point, 3.5, "#fff", INK));
    for (const event of story.events.filter(({ kind }) => kind === "deadlock" || kind === "failure")) {
      disc(pen, this.place(event.row), event.kind === "failure" ? 5.5 : 3.5, eventColour(event.kind), "#fff");
    }
    this.drawDrone(pen, row);
    this.drawScale(pen);
  }

  drawTrack(pen, row) {
    const points = cycles.t.map((_, index) => this.place(index));
    stroke(pen, points.slice(row), "#1d253055", 1.2);
    for (let start = 0, end = 1; end <= row; end += 1) {
      if (end === row || cycles.route[end] !== cycles.route[start]) {
        stroke(pen, points.slice(start, end + 1), routeColour(start), 2.5);
        start = end;
      }
    }
  }

  drawDrone(pen, row) {
    const here = this.place(row);
    if (cycles.target_x[row] !== null) {
      const target = this.at(cycles.target_x[row], cycles.target_y[row]);
      const colour = cycles.ctrl_has_subgoal[row] ? EVENT_COLOURS.subgoal : INK;
      if (cycles.ctrl_has_subgoal[row]) stroke(pen, [here, target], colour, 1.2);
      disc(pen, target, 4, colour, "#fff");
    }
    const heading = ((cycles.yaw_deg[row] - 90) * Math.PI) / 180;
    const half = (story.camera.fov_deg * Math.PI) / 360;
    pen.beginPath();
    pen.moveTo(...here);
    pen.arc(...here, Math.max(15 * this.scale, 18), heading - half, heading + half);
    pen.fillStyle = "#0072b238";
    pen.fill();
    disc(pen, here, 4.5, "#fff", "#0072b2");
  }

  drawScale(pen) {
    const room = this.canvas.clientWidth / 5 / this.scale;
    const decade = 10 ** Math.floor(Math.log10(room));
    const metres = decade * [5, 2, 1].find((step) => step * decade <= room);
    const y = this.canvas.clientHeight - 12;
    stroke(pen, [[12, y], [12 + metres * this.scale, y]], INK, 2);
    pen.fillStyle = INK;
    pen.fillText(`${metres} m`, 12, y - 5);
  }
}

class Timeline {
  static LEFT = 112;
  static RIGHT = 8;

  constructor(canvas) {
    this.canvas = canvas;
    this.still = document.createElement("canvas");
  }

  x(row) {
    const span = this.canvas.clientWidth - Timeline.LEFT - Timeline.RIGHT;
    return Timeline.LEFT + (span * row) / Math.max(count - 1, 1);
  }

  rowAt(x) {
    return Math.round((x - Timeline.LEFT) / (this.x(1) - this.x(0)));
  }

  /** Draws all that does not move, once for each size of the page. */
  lay() {
    const pen = penFor(this.still, this.canvas.clientWidth, this.canvas.clientHeight);
    const mark = (row, top, height, colour, width) => {
      pen.fillStyle = colour;
      pen.fillRect(this.x(row) - width / 2, top, width, height);
    };
    const step = this.x(1) - this.x(0);
    story.events.forEach((event) => mark(event.row, 1, 12, eventColour(event.kind), 2.5));
    cycles.t.forEach((_, row) => mark(row, 17, 10, routeColour(row), Math.min(step + 1, 16)));
    story.queries.forEach(({ row, outcome }) => mark(row, 31, 8, outcome === "directo_libre" ? "#b4bcc7" : INK, 1));
    pen.fillStyle = MUTED;
    ["Events", "Route", "Queries"].forEach((name, index) => pen.fillText(name, 0, 11 + 14 * index));
    const measured = cycles.clearance_m.some((metres) => metres !== null);
    const gaps = (measured ? cycles.clearance_m : story.distmin).map((m) => (m === null ? m : Math.min(m, 20)));
    this.plot(pen, 44, "Altitude", "m", cycles.pos_z.map((z) => -z));
    this.plot(pen, 75, "Speed", "m/s", speeds);
    this.plot(pen, 106, measured ? "Clearance" : "DistMin", "m", gaps);
  }

  plot(pen, top, name, unit, values) {
    const most = Math.ceil(values.reduce((a, b) => Math.max(a, b), 0.1));
    const points = values.flatMap((v, row) => (v === null ? [] : [[this.x(row), top + 27 - (26 * v) / most]]));
    pen.fillStyle = "#f5f6f8";
    pen.fillRect(this.x(0), top, this.x(count - 1) - this.x(0), 28);
    stroke(pen, points, "#3d4a5c", 1.2);
    pen.fillStyle = MUTED;
    pen.fillText(`${name} 0–${most} ${unit}`, 0, top + 18);
  }

  draw(row) {
    const { clientWidth, clientHeight } = this.canvas;
    const pen = penFor(this.canvas);
    pen.drawImage(this.still, 0, 0, clientWidth, clientHeight);
    stroke(pen, [[this.x(row), 0], [this.x(row), clientHeight]], "#c62828", 1.3);
  }
}
