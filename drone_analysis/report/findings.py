"""What the report says first: where the data come from, what limits them, and what they show."""

from collections.abc import Iterator

from drone_analysis import statistics
from drone_analysis.catalogue import METRICS
from drone_analysis.comparisons import Comparison, Kind
from drone_analysis.report.blocks import Finding, Notice
from drone_analysis.results import Results, provenance
from drone_analysis.study import LoteRuns, Sample, Study, grouped
from drone_analysis.validity import Status
from drone_analysis.wording import interval, listed, number, p_value, reading

MOST_NAMED = 6


def source_of(sample: Sample) -> str:
    return "Simulator: {simulator}. World: {world}. Depth model: {depth_model}.".format_map(
        provenance(sample)
    )


def facts(study: Study) -> dict[str, str]:
    found = provenance(study)
    designs = dict.fromkeys(lote.design.digest for lote in study.lotes if lote.design)
    stated = {
        "Runs": f"{len(study)}" + f", and {len(study.left_out)} left out" * bool(study.left_out),
        "Simulator": found["simulator"],
        "World": found["world"],
        "Depth model": found["depth_model"],
        "Slow loop": ", ".join(study.distinct("strategic_source")),
        "Code version": ", ".join(study.distinct("code_version")),
        "Commit": ", ".join(commit[:10] for commit in study.distinct("git_commit")),
        "Declaration": ", ".join(designs),
    }
    return {name: fact for name, fact in stated.items() if fact}


def notices(results: Results) -> Iterator[Notice]:
    study = results.study
    if "embedded" in study.distinct("simulator"):
        yield Notice(
            "These flights were made in the embedded simulator. The report describes stand-in "
            "worlds and modelled delays, not the Unreal levels."
        )
    yield from (Notice(text, "bad") for text in invalidations(results))
    if study.left_out:
        yield Notice(f"Runs left out: {len(study.left_out)}. Validity names each one.", "warn")


def invalidations(results: Results) -> Iterator[str]:
    invalid = [check for check in results.checks if check.status is Status.INVALID]
    for detail, checks in grouped(invalid, lambda check: check.detail).items():
        names = listed(check.lote for check in checks)
        yield f"{f'Lotes {names} are' if checks[1:] else f'Lote {names} is'} invalid: {detail}."


def runner_notes(lote: LoteRuns) -> list[Notice]:
    return [*map(Notice, dict.fromkeys(note for notes in lote.known("notes") for note in notes))]


def planner_notes(lote: LoteRuns) -> list[Notice]:
    """Which legs were rerouted, and whether that took away the obstacle under test."""
    notes = dict.fromkeys(plan.get("note") for plan in lote.known("route_plan"))
    return [Notice(f"Lote {lote.name}: {note}", "warn") for note in notes if note]


def lote_finding(lote: LoteRuns, comparisons: list[Comparison]) -> Finding:
    by_cell = grouped(lote.runs, lambda run: run["cell"])
    finished = listed(f"{c} {Sample(by_cell[c]).successes}/{len(by_cell[c])}" for c in lote.cells)
    ours = [c for c in comparisons if c.condition.lote == lote.name]
    primary = [c for c in ours if c.kind is Kind.PRIMARY]
    if not primary:
        lead = f"Finished: {finished}. No declared comparison can be made: all is exploratory."
        return Finding(lote.title, lead, [])
    significant = [c for c in primary if c.significant]
    lead = (
        f"Finished: {finished}. Primary metric: {METRICS[lote.metric].label}, "
        f"significant in {len(significant)} of {len(primary)} comparisons."
    )
    points = [
        *map(_sentence, (primary if len(primary) <= MOST_NAMED else significant)[:MOST_NAMED])
    ]
    if len(significant) > MOST_NAMED:
        points.append(f"The other {len(significant) - MOST_NAMED} are under Effects.")
    powerless = [statistics.least_p(*c.sizes) >= c.threshold for c in primary if not c.why_not]
    if powerless and all(powerless) and not significant:
        points.append("With so few runs, even a perfect separation would not be significant.")
    checked = [c for c in ours if c.kind is Kind.SENSITIVITY]
    if checked and [c.significant for c in checked] != [c.significant for c in primary]:
        points.append("SPL from the spawn gives a different answer: see the sensitivity check.")
    return Finding(lote.title, lead, points)


def _sentence(c: Comparison) -> str:
    pair = f"{c.a} against {c.b}" + f" at {c.condition.detail}" * bool(c.condition.detail)
    if c.why_not:
        return f"{pair}: {reading(c)}."
    a, b = (
        number(c.condition.cells[n].median(c.metric), METRICS[c.metric].decimals)
        for n in (c.a, c.b)
    )
    figures = f"medians {a} and {b}, δ {interval(c.delta, signed=True)}, p {p_value(c.test.p)}"
    return f"{pair}: {reading(c)} ({figures})."


def thresholds(study: Study) -> str:
    declared = [lote for lote in study.lotes if lote.declared]
    rules = grouped(declared, lambda lote: (lote.alpha, lote.family))
    sentences = [
        f"In lote{'s' * bool(lotes[1:])} {listed(lote.name for lote in lotes)}, a primary result "
        f"is significant when p < {alpha:g}/{family} = {alpha / family:.2g}."
        for (alpha, family), lotes in rules.items()
    ]
    if any(lote.family_override for lote in declared):
        sentences.append("The size of the family was given with --family.")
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
    "the shortest flyable path for geodesic SPL. A failed run scores zero. Times are compared "
    "among successful runs only. All metrics use the true pose, and DistMin leaves out the "
    "take-off, when it sees only the ground.",
)
