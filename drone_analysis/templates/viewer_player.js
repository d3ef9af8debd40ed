// The videos never play on their own clocks. Each is sought to the cycle, so they cannot drift.
const videos = [...document.querySelectorAll("video")];
const map = new FlightMap(byId("map"));
const timeline = new Timeline(byId("timeline"));
let current = 0;
let playing = null; // when, and from which row

function seekVideos() {
  const middle = (current + 0.5) / story.rate;
  for (const video of videos) {
    const ready = video.readyState && !video.seeking;
    if (ready && Math.abs(video.currentTime - middle) > 0.25 / story.rate) video.currentTime = middle;
  }
}

function show(row) {
  current = Math.max(0, Math.min(count - 1, row));
  byId("cycle").value = byId("slider").value = current + 1;
  byId("time").value = fixed(cycles.t[current]);
  seekVideos();
  map.draw(current, byId("close-up").checked);
  timeline.draw(current);
  showState(current);
  showQuery(current);
  showEvent(current);
}

function go(row) {
  playing = null;
  byId("play").textContent = "Play";
  show(row);
}

function play(from = current === count - 1 ? 0 : current) {
  const turn = (playing = { since: performance.now(), from });
  byId("play").textContent = "Pause";
  const advance = () => {
    if (playing !== turn) return;
    const seconds = ((performance.now() - turn.since) / 1000) * byId("speed").value;
    const row = from + Math.floor(seconds * story.rate);
    if (row >= count - 1) return go(row);
    if (row !== current && !videos.some((video) => video.seeking)) show(row);
    requestAnimationFrame(advance);
  };
  advance();
}

const toggle = () => (playing ? go(current) : play());
const next = (items) => go(items.find((item) => item.row > current)?.row ?? current);
const previous = (items) => go(items.findLast((item) => item.row < current)?.row ?? 0);
const KEYS = {
  ArrowRight: (event) => go(current + (event.shiftKey ? 10 : 1)),
  ArrowLeft: (event) => go(current - (event.shiftKey ? 10 : 1)),
  Home: () => go(0),
  End: () => go(count - 1),
  " ": toggle,
  n: () => next(story.events),
  p: () => previous(story.events),
  "]": () => next(story.queries),
  "[": () => previous(story.queries),
};

document.onkeydown = (event) => {
  const action = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  const shortcut = event.metaKey || (event.ctrlKey !== event.altKey); // both together are AltGr
  if (!action || shortcut) return;
  event.preventDefault();
  action(event);
};
byId("play").onclick = toggle;
byId("back").onclick = () => go(current - 1);
byId("forward").onclick = () => go(current + 1);
byId("next-event").onclick = KEYS.n;
byId("previous-event").onclick = KEYS.p;
byId("last-seconds").onclick = () => play(Math.max(0, count - 1 - Math.round(10 * story.rate)));
byId("speed").onchange = () => playing && play(current);
byId("slider").oninput = (event) => go(event.target.value - 1);
byId("close-up").onchange = byId("everything").ontoggle = map.ground.onload = () => show(current);
byId("map").onclick = (event) => go(map.nearestRow(event.offsetX, event.offsetY));
byId("timeline").onpointerdown = byId("timeline").onpointermove = (event) => {
  if (event.buttons) go(timeline.rowAt(event.offsetX));
};
for (const video of videos) video.onloadedmetadata = video.onseeked = seekVideos;
window.onresize = () => {
  timeline.lay();
  show(current);
};
window.onhashchange = () => go((parseInt(location.hash.replace("#cycle=", ""), 10) || 1) - 1);

listEvents(go);
timeline.lay();
window.onhashchange();
