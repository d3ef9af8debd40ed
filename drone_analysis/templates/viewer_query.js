let stills; // parsed when first needed, since they are most of the page
let shownQuery = null;

function viewOf(frameRow, view, chosen) {
  stills ??= JSON.parse(byId("stills").textContent);
  const cell = (free, index) => {
    const depth = view.depth[index];
    const text = depth === null ? (free ? "✓" : "✕") : `${Math.floor(depth)}`;
    return element("span", { className: `${free ? "free" : "blocked"}${index === chosen ? " chosen" : ""}` }, text);
  };
  const picture = { src: stills[frameRow], alt: _("Frame of cycle {cycle}", { cycle: frameRow + 1 }) };
  const shown = picture.src ? element("img", picture) : "";
  if (shown) shown.dataset.row = frameRow;
  return element(
    "div",
    { className: "view", style: `aspect-ratio:${story.camera.width / story.camera.height}` },
    shown,
    element("div", { className: "cells" }, ...(view ? view.free.map(cell) : [])),
  );
}

async function saveFrames(query) {
  for (const image of byId("query").querySelectorAll("img")) {
    await image.decode();
    const canvas = element("canvas", { width: image.naturalWidth, height: image.naturalHeight });
    canvas.getContext("2d").drawImage(image, 0, 0);
    const download = query.photos[query.frames.indexOf(Number(image.dataset.row))];
    element("a", { href: canvas.toDataURL("image/png"), download }).click();
  }
}

function subgoalLine({ subgoal, outcome }) {
  if (!subgoal) return outcome === "directo_libre" ? _("No sub-goal: the way to the goal is free.") : _("It set no sub-goal.");
  const [x, y, z] = subgoal.point;
  const told = _("Sub-goal at x {x}, y {y}, altitude {altitude} m.", { x: number(x, 0), y: number(y, 0), altitude: number(-z, 0) });
  if (subgoal.cell === null) return told;
  const sector = `${"ABC"[subgoal.cell % 3]}${Math.floor(subgoal.cell / 3) + 1}`;
  return `${told} ${_("Chosen sector: {sector}, outlined in blue.", { sector })}`;
}

function notesOn({ answer, views, goal: [label, distance, azimuth, elevation] }) {
  const goal = { label, distance: number(distance, 0), azimuth: number(azimuth, 0), elevation: number(elevation, 0) };
  const inMetres = views.some((view) => view.depth.some((depth) => depth !== null));
  return [
    views.length && (inMetres ? _("Green is free and red blocked; figures are metres.") : _("Green is free and red blocked.")),
    label && _("To {label}: {distance} m, {azimuth}° right, {elevation}° up.", goal),
    answer ? _("Source {source}: {status}, in {latency} ms.", { ...answer, latency: tenths(answer.latency) }) : _("No answer came."),
    story.stills === "rendered" && _("Its frames were not recorded; these are rendered again."),
    story.stills === "reduced" && _("These frames are reduced. “dronelab view RUN --photos” saves them whole."),
  ].filter(Boolean);
}

function showQuery(row) {
  const query = queryAt(row);
  if (query === shownQuery) return;
  shownQuery = query;
  const quiet = (text) => element("p", { className: "quiet" }, text);
  if (!query) {
    byId("query").replaceChildren(quiet(story.queries.length ? _("Nothing has been asked yet.") : _("This run asked nothing.")));
    return;
  }
  const when = { asked: query.row + 1, settled: query.settled + 1 };
  const view = (frameRow, at) => viewOf(frameRow, query.views[at], query.subgoal?.view === at && query.subgoal.cell);
  const views = element("div", { className: "views" }, ...query.frames.map(view));
  const savable = story.stills !== "rendered" && views.querySelector("img");
  const folded = (name, text, open) => (text ? element("details", { open }, element("summary", {}, name), element("pre", {}, text)) : "");
  byId("query").replaceChildren(
    element("p", {}, element("strong", {}, `${term(query.kind)} #${query.id}: ${query.outcome}`)),
    quiet(query.settled === null ? _("Asked in cycle {asked}.", when) : _("Asked in cycle {asked}, settled in {settled}.", when)),
    views,
    element("p", { id: "subgoal" }, subgoalLine(query)),
    savable ? element("button", { id: "save", onclick: () => saveFrames(query) }, ngettext("Save its frame", "Save its frames", query.frames.length)) : "",
    folded(_("Reply"), query.answer?.raw, true),
    ...notesOn(query).map(quiet),
    folded(_("Prompt"), query.answer?.prompt, false),
  );
}
