"""How numbers and comparisons are put into words, alike in every table and sentence."""

from collections import Counter

from drone_analysis.language import NONE, _, decimal, joined, ngettext, number, standing_for, term
from drone_analysis.study.catalogue import METRICS
from drone_analysis.study.comparisons import NOT_COMPARABLE, Comparison
from drone_analysis.study.statistics import Estimate
from drone_analysis.study.study import Sample


def interval(estimate: Estimate, decimals: int = 2, signed: bool = False) -> str:
    value, low, high = (number(part, decimals, signed) for part in estimate)
    if low == NONE:
        return value
    text = _("{value} [{low}, {high}]", value=value, low=low, high=high)
    return standing_for(text, estimate.value, low=estimate.low, high=estimate.high)


def p_value(p: float) -> str:
    if p < 1e-4:
        return standing_for(decimal(f"{p:.1e}".replace("e-0", "e-")), p)
    return number(p, 4)


def counted(counts: Counter[str]) -> str:
    return joined(", ", (joined(" ", [str(n), term(k)]) for k, n in counts.most_common())) or NONE


def successes(sample: Sample) -> str:
    """Never without the runs that it lacks."""
    text = f"{sample.successes}/{len(sample)}"
    if sample.missing:
        text = ngettext("{rate} ({n} missing)", "{rate} ({n} missing)", sample.missing, rate=text)
    return standing_for(text, sample.successes, of=len(sample), missing=sample.missing)


def reading(comparison: Comparison) -> str:
    """What may be said, which is never that an effect is absent."""
    c = comparison
    if c.why_not:
        return f"{NOT_COMPARABLE}: {c.why_not}"
    if not any(c.condition.cells[cell].successes for cell in (c.a, c.b)) and not c.delta.value:
        return "neither cell ever finished"
    if METRICS[c.metric].better:
        ahead = f"{c.a if c.benefit(c.a).value > 0 else c.b} better"
    else:
        ahead = f"{c.a if c.delta.value > 0 else c.b} higher"
    if c.significant:
        return ahead if c.size != "negligible" else f"{ahead}, by a negligible amount"
    if not c.tested:
        return f"{ahead} here; no claim" if c.size != "negligible" else "no claim"
    if c.size == "large":
        return f"{ahead} here, but not detected at this power"
    return "no difference detected"
