"""What the report says first: where the data come from, what limits them, and what they show."""

from collections.abc import Iterator

from drone_analysis.language import listed, number
from drone_analysis.report.blocks import Finding, Notice
from drone_analysis.study import statistics
from drone_analysis.study.catalogue import METRICS
from drone_analysis.study.comparisons import Comparison, Kind
from drone_analysis.study.results import Results, provenance
from drone_analysis.study.set_up import SEPARATOR
from drone_analysis.study.study import LoteRuns, Sample, Study, grouped
from drone_analysis.study.validity import Status
from drone_analysis.study.wording import interval, p_value, reading, successes
from drone_core.settings.simulator import SHIPPED_FACTS

MOST_NAMED = 6


def source_of(sample: Sample) -> str:
    """What a table or figure must say for itself, since it may be printed apart from the report."""
    source = "Simulator: {simulator}. World: {world}. Depth model: {depth_model}."
    changes = [text.partition(" (instead of")[0] for text in sample.departures]
    if len(changes) > 3:
        changes[2:] = [f"{len(changes) - 2} more changes"]
    flown = "Flown" if all(run["departures"] for run in sample.runs) else "Partly flown"
    return source.format_map(provenance(sample)) + f" {flown} with {listed(changes)}." * bool(
        changes
    )


def facts(study: Study) -> dict[str, str]:
    found = provenance(study)
    designs = dict.fromkeys(lote.design.digest for lote in study.lotes if lote.design)
    missing = sum(lote.unfilled for lote in study.parts)
    stated = {
        "Runs": str(len(study)),
        "Declared runs missing": str(missing or ""),
        "Left out": str(len(study.left_out) or ""),
        "Simulator": found["simulator"],
        "World": found["world"],
        "Depth model": found["depth_model"],
        "Slow loop": ", ".join(study.distinct("strategic_source")),
        "Code version": ", ".join(study.distinct("code_version")),
        "Commit": ", ".join(commit[:10] for commit in study.distinct("git_commit")),
        "Declaration": ", ".join(designs),
        "Flown with": SEPARATOR.join(study.departures),
    }
    return {name: fact for name, fact in stated.items() if fact}


def notices(results: Results) -> Iterator[Notice]:
    study = results.study
    for name in study.distinct("simulator"):
        if name in SHIPPED_FACTS and SHIPPED_FACTS[name].known_geometry:
            yield Notice(
                f"These flights were made in the {name} simulator. The report describes stand-in "
                "worlds, not the Unreal levels. Delays are modelled, except in real time."
            )
    yield from limits(results)
    for what, found in (
        ("Runs whose outcome changed when judged again from the true track", study.judged_again),
        ("Runs left out", study.left_out),
        ("Attempts lost", study.attempts),
    ):
        if found:
            yield Notice(f"{what}: {len(found)}. Validity names each one.", "warn")


_LIMITS = {
    Status.INVALID: ("bad", ""),
    Status.EXPLORATORY: ("warn", " No significance is claimed."),
    Status.INCOMPLETE: ("warn", " No significance is claimed."),
}


def limits(results: Results) -> Iterator[Notice]:
    """Whatever keeps a lote from being the evidence that was declared."""
    lotes = results.study.lotes
    for status, (tone, effect) in _LIMITS.items():
        found = [check for check in results.checks if check.status is status]
        for detail, checks in grouped(found, lambda check: check.detail).items():
            subject = _subject([check.lote for check in checks], lotes[0].single)
            yield Notice(f"{subject} {status}: {detail}.{effect}", tone)
    doubts = [(doubt, lote.name) for lote in lotes for doubt in lote.doubts]
    for doubt, named in grouped(doubts, lambda item: item[0]).items():
        subject = _subject([name for _, name in named], lotes[0].single)
        yield Notice(f"{subject} not known to be as declared: {doubt}.")
    if family := next(filter(None, (lote.family_override for lote in lotes)), None):
        yield Notice(f"The family of {family} was given with --family, and not declared.", "warn")


def _subject(names: list[str], single: bool) -> str:
    if single:
        return "These flights are"
    return f"Lotes {listed(names)} are" if names[1:] else f"Lote {names[0]} is"


def runner_notes(lote: LoteRuns) -> list[Notice]:
    return [*map(Notice, dict.fromkeys(note for notes in lote.known("notes") for note in notes))]


def planner_notes(lote: LoteRuns) -> list[Notice]:
    """Which legs were rerouted, and whether that took away the obstacle under test."""
    notes = dict.fromkeys(plan.get("note") for plan in lote.known("route_plan"))
    return [Notice(f"Lote {lote.name}: {note}", "warn") for note in notes if note]


def lote_finding(lote: LoteRuns, comparisons: list[Comparison]) -> Finding:
    ours = [c for c in comparisons if c.condition.lote == lote.name]
    pairs = lote.declared.comparisons if lote.declared else ()
    primary = [c for c in ours if (c.a, c.b) in pairs and c.metric == lote.metric]
    if not primary:
        lead = f"{_finished(lote)} No declared comparison can be made: all is exploratory."
        return Finding(lote.title, lead, [])
    if not primary[0].tested:
        state = "Exploratory" if lote.exploratory else "Incomplete"
        lead = f"{_finished(lote)} {state}, so no significance is claimed. "
        lead += f"Metric: {METRICS[lote.metric].label}."
        more = [f"The other {len(primary) - MOST_NAMED} are under Effects."]
        points = [*map(_sentence, primary[:MOST_NAMED]), *more * (len(primary) > MOST_NAMED)]
        return Finding(lote.title, lead, points)
    significant = [c for c in primary if c.significant]
    lead = (
        f"{_finished(lote)} Primary metric: {METRICS[lote.metric].label}, "
        f"significant in {len(significant)} of {len(primary)} comparisons."
    )
    points = [
        *map(_sentence, (primary if len(primary) <= MOST_NAMED else significant)[:MOST_NAMED])
    ]
    if len(significant) > MOST_NAMED:
        points.append(f"The other {len(significant) - MOST_NAMED} are under Effects.")
    powerless = [statistics.least_p(*c.sizes) >= c.threshold for c in primary if c.comparable]
    if powerless and all(powerless) and not significant:
        points.append("With so few runs, even a perfect separation would not be significant.")
    checked = [c for c in ours if c.kind is Kind.SENSITIVITY]
    if checked and [c.significant for c in checked] != [c.significant for c in primary]:
        points.append("SPL from the spawn gives a different answer: see the sensitivity check.")
    return Finding(lote.title, lead, points)


def _finished(lote: LoteRuns) -> str:
    by_cell = grouped(lote.expected_samples(), lambda found: found[1])
    counts = []
    for cell in lote.in_order(by_cell):
        samples = [sample for *_, sample in by_cell[cell]]
        runs = [run for sample in samples for run in sample.runs]
        counts.append(f"{cell} {successes(Sample(runs, missing=sum(s.missing for s in samples)))}")
    conditions = len(lote.expected)
    return f"Finished{f' over {conditions} conditions' * (conditions > 1)}: {listed(counts)}."


def _sentence(c: Comparison) -> str:
    pair = f"{c.a} against {c.b}" + f" at {c.condition.detail}" * bool(c.condition.detail)
    if not c.comparable:
        return f"{pair}: {reading(c)}."
    a, b = (
        number(c.condition.cells[n].median(c.metric), METRICS[c.metric].decimals)
        for n in (c.a, c.b)
    )
    figures = f"medians {a} and {b}, δ {interval(c.delta, signed=True)}, p {p_value(c.test.p)}"
    return f"{pair}: {reading(c)} ({figures})."


def thresholds(study: Study) -> str:
    declared = [lote for lote in study.lotes if not lote.exploratory and not lote.unfilled]
    rules = grouped(declared, lambda lote: (lote.alpha, lote.family))
    sentences = [
        f"In lote{'s' * bool(lotes[1:])} {listed(lote.name for lote in lotes)}, a primary result "
        f"is significant when p < {alpha:g}/{family} = {alpha / family:.2g}."
        for (alpha, family), lotes in rules.items()
    ]
    if any(lote.unfilled for lote in study.lotes):
        sentences.append("Nothing is significant in a lote that lacks a declared run.")
    return " ".join([*sentences, "“Not detected” never means that an effect is absent."])


METHOD = (
    "Each comparison uses a two-sided permutation test on midranks, which is valid with ties. It "
    "is exact up to 60 runs a cell, and beyond that is estimated from "
    f"{statistics.PERMUTATIONS:,} seeded permutations and marked. Bonferroni's correction covers "
    "the whole declared family, whether or not every lote has been flown.",
    f"The effect size is Cliff's δ, with a percentile interval from {statistics.RESAMPLES} seeded "
    "resamples of the runs within each cell. Its size is negligible below "
    f"{statistics.NEGLIGIBLE:.3f}, small below {statistics.SMALL:.3f}, medium below "
    f"{statistics.MEDIUM:.3f}, and large from there. When two cells do not overlap, every "
    "resample agrees and the interval shrinks to a point; it then understates the uncertainty.",
    "SPL is success times the reference length over the greater of that and the path flown. The "
    "reference is the manifest's waypoints for declared SPL, the same from the spawn for SPL, and "
    "the shortest flyable path from one acceptance sphere to the next for geodesic SPL. A failed "
    "run scores zero, and a single waypoint has no declared SPL. Times are compared "
    "among successful runs only. All metrics use the true pose, and DistMin leaves out the "
    "take-off, when it sees only the ground.",
)
