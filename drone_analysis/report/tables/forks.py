"""What going round by one side or the other came to."""

from collections import Counter

from drone_analysis.language import N_, _, joined, listed, number
from drone_analysis.palette import Colours
from drone_analysis.report.forms.blocks import Entry, Finding, Row, Table, file_name
from drone_analysis.report.tables.legs import differs
from drone_analysis.report.ways import Fork, Way
from drone_analysis.study.catalogue import METRICS
from drone_analysis.study.comparisons import Comparison, compare_cells
from drone_analysis.study.sample import Sample
from drone_analysis.study.wording import difference, successes
from drone_analysis.tracks.route import CORRIDOR_M

_WAYS = {
    Way.LEFT: N_("round the left"),
    Way.RIGHT: N_("round the right"),
    Way.OVER: N_("over the top"),
}


def way_name(way: Way) -> str:
    return _(_WAYS[way])


def _compared(fork: Fork, cell: str, metric: str) -> Comparison:
    return compare_cells(fork.within(cell), fork.other.value, fork.usual.value, metric)


def _ways(fork: Fork) -> dict[str, str]:
    return {"usual": way_name(fork.usual), "other": way_name(fork.other)}


def fork_finding(fork: Fork, metrics: list[str]) -> Finding:
    counts = Counter(fork.taken.values())
    lead = _(
        "On the leg to {waypoint}, {many} runs went {usual} and {few} {other}. Each run chose its "
        "own way, so what follows describes them and tests nothing.",
        waypoint=fork.waypoint,
        many=counts[fork.usual],
        few=counts[fork.other],
        **_ways(fork),
    )
    points = []
    usual, other = (
        Sample([r for r, way in fork.taken.items() if way is w]) for w in (fork.usual, fork.other)
    )
    if usual.successes + other.successes < len(fork.taken):
        rates = {"many": successes(usual), "few": successes(other)}
        points.append(_("Finished: {many} {usual}, and {few} {other}.", **rates, **_ways(fork)))
    points += filter(None, (_clusters(fork, metric) for metric in metrics))
    return Finding(joined(" · ", [_("The way round"), fork.condition.detail]), lead, points)


def _clusters(fork: Fork, metric: str) -> str:
    """Of the cells where one way lies wholly beyond the other, if they all agree on which."""
    found = {cell: _compared(fork, cell, metric) for cell in fork.condition.cells}
    apart = {cell: c for cell, c in found.items() if differs(c) and abs(c.delta.value) == 1}
    if len({c.delta.value for c in apart.values()}) != 1:
        return ""
    gaps = sorted(abs(c.difference.value) for c in apart.values())
    amounts = dict.fromkeys(number(gap, METRICS[metric].decimals) for gap in (gaps[0], gaps[-1]))
    above, below = fork.other, fork.usual
    if next(iter(apart.values())).delta.value < 0:
        above, below = below, above
    return _(
        "The way taken splits {cells} into two clusters of {metric}. Every run that went {above} "
        "has a higher value than any of its cell that went {below}, by {amount} on average.",
        metric=METRICS[metric].label,
        cells=_("each cell") if len(apart) == len(found) > 1 else listed(apart),
        above=way_name(above),
        below=way_name(below),
        amount=joined("–", amounts),
    )


def fork_table(fork: Fork, metrics: list[str], colours: Colours, folded: bool) -> Table:
    condition, ways = fork.condition, (fork.usual, fork.other)
    rows: list[Row] = [
        [
            Entry(cell, colour=colours[cell]),
            *(successes(fork.within(cell).cells[way]) for way in ways),
            *(difference(_compared(fork, cell, metric)) for metric in metrics),
        ]
        for cell in condition.cells
    ]
    header = [_("Cell"), *(_("Finished, {way}", way=way_name(way)) for way in ways)]
    header += [METRICS[metric].label for metric in metrics]
    caption = _(
        "Each metric is the mean of the runs that went {other} minus that of those that went "
        "{usual}, with a 95 % interval. A run's way is where it strayed furthest from the leg's "
        "line, if over {corridor:g} m, as the vehicle faces.",
        corridor=CORRIDOR_M,
        **_ways(fork),
    )
    name = file_name("lote", condition.lote, condition.detail, "ways")
    title = joined(" · ", [_("By the way round"), condition.detail])
    return Table(name, title, header, rows, caption, folded)
