"""Verdicts on the hypotheses, by the rules that the design declared."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import NamedTuple

from drone_analysis.language import _, listed
from drone_analysis.study import statistics
from drone_analysis.study.comparisons import Comparison, Kind, time_cost
from drone_analysis.study.study import LoteRuns, grouped
from drone_analysis.study.validity import Check
from drone_analysis.study.wording import interval
from drone_core.experiment.hypotheses import AdditiveCost, Benefit, Interaction


class Outcome(StrEnum):
    SUPPORTED = "supported"
    REFUTED = "refuted"
    INCONCLUSIVE = "inconclusive"


class Verdict(NamedTuple):
    name: str
    claim: str
    outcome: Outcome
    reason: str
    evidence: list[str]


Ruling = tuple[Outcome, str, list[str]]


def give_verdicts(
    lotes: list[LoteRuns], comparisons: list[Comparison], checks: list[Check]
) -> list[Verdict]:
    by_design = grouped(
        (lote for lote in lotes if not lote.beside),
        lambda lote: lote.design.digest if lote.design else "",
    )
    return [
        v for group in by_design.values() for v in _Evidence(group, comparisons, checks).judge()
    ]


def _cells(comparisons: list[Comparison]) -> set[str]:
    return {cell for c in comparisons for cell in (c.a, c.b)}


class _Evidence:
    """The lotes of one declaration."""

    def __init__(
        self, lotes: list[LoteRuns], comparisons: list[Comparison], checks: list[Check]
    ) -> None:
        self.rules, self.checks = lotes[0].rules, checks
        self.lotes = {lote.name: lote for lote in lotes}
        self.primary = [c for c in comparisons if c.kind is Kind.PRIMARY]

    def judge(self) -> Iterable[Verdict]:
        if h1 := self.rules.h1:
            yield self._verdict("H1", h1.claim, h1.lotes, self._benefit(h1))
        if h2 := self.rules.h2:
            yield self._verdict("H2", h2.claim, (h2.short_lote, h2.long_lote), self._cost(h2))
        if h3 := self.rules.h3:
            needs = h3.control_lotes + h3.obstructed_lotes
            yield self._verdict("H3", h3.claim, needs, self._interaction(h3))

    def _verdict(self, name: str, claim: str, needs: tuple[str, ...], ruling: Ruling) -> Verdict:
        outcome, reason, evidence = ruling
        if obstacles := self._obstacles(sorted(needs)):
            outcome, reason = Outcome.INCONCLUSIVE, "; ".join(obstacles)
        reason = f"{reason[0].upper()}{reason[1:]}. {self._code_note(sorted(needs))}".strip()
        return Verdict(name, claim, outcome, reason, evidence)

    def _obstacles(self, needs: list[str]) -> list[str]:
        blocked = {c.lote: c.status.value for c in reversed(self.checks) if c.blocking}
        states = {n: blocked.get(n, "") if n in self.lotes else "not flown" for n in needs}
        return [
            f"lotes {listed(names)} are {state}" if names[1:] else f"lote {names[0]} is {state}"
            for state, names in grouped(needs, states.__getitem__).items()
            if state
        ]

    def _code_note(self, needs: list[str]) -> str:
        flown = (self.lotes[name] for name in needs if name in self.lotes)
        versions = dict.fromkeys(v for lote in flown for v in lote.distinct("code_version"))
        if len(versions) < 2:
            return ""
        return _(
            "Drawn from different code versions ({versions}), so a difference between its lotes "
            "may be one of code.",
            versions=", ".join(versions),
        )

    def _between(self, lotes: Iterable[str], cell: str, rivals: Iterable[str]) -> list[Comparison]:
        pairs = [{cell, rival} for rival in rivals]
        names = self.lotes.keys() & set(lotes)
        return [c for c in self.primary if c.condition.lote in names and {c.a, c.b} in pairs]

    def _benefit(self, rule: Benefit) -> Ruling:
        found = self._between(rule.lotes, rule.cell, rule.against)
        evidence = [
            f"Lote {c.condition.title}, over {c.b if c.a == rule.cell else c.a}: "
            f"δ {interval(c.benefit(rule.cell), signed=True)}" + ", significant" * c.significant
            for c in found
        ]
        by_lote = grouped(found, lambda c: c.condition.lote)

        def where(test: Callable[[Comparison], bool], among: Callable[..., bool]) -> list[str]:
            return [name for name, group in by_lote.items() if among(map(test, group))]

        wins = where(lambda c: c.significant and c.benefit(rule.cell).value > 0, all)
        wins = [name for name in wins if _cells(by_lote[name]) >= set(rule.against)]
        losses = where(lambda c: c.significant and c.benefit(rule.cell).value < 0, any)
        matched = where(lambda c: c.benefit(rule.cell).high < rule.negligible_delta, any)
        if len(wins) >= rule.wins_needed and not losses:
            reason = f"it beats {listed(rule.against)} in lote {listed(wins)}, and never loses"
            return Outcome.SUPPORTED, reason, evidence
        if len(matched) == len(rule.lotes):
            return Outcome.REFUTED, "a rival equals or beats it in every lote", evidence
        if wins and losses:
            reason = f"it wins in lote {listed(wins)} but loses in lote {listed(losses)}"
            return Outcome.INCONCLUSIVE, reason, evidence
        return Outcome.INCONCLUSIVE, "a benefit is neither shown nor ruled out", evidence

    def _cost(self, rule: AdditiveCost) -> Ruling:
        costs, evidence = [], []
        for route, name in (("short", rule.short_lote), ("long", rule.long_lote)):
            lote = self.lotes.get(name)
            if (
                lote
                and lote.runs
                and (cost := time_cost(lote.conditions[0], rule.cell, rule.reference))
            ):
                costs.append(cost)
                where = lote.conditions[0].title
                evidence.append(f"Lote {where}, {route} route: ratio {interval(cost.ratio, 3)}")
        if len(costs) < 2:
            return Outcome.INCONCLUSIVE, "both cells must finish in both lotes", evidence
        short, long = costs
        fall = statistics.with_interval(
            short.ratio.value - long.ratio.value,
            short.resampled_ratio - long.resampled_ratio,
            min(short.fewest_runs, long.fewest_runs),
        )
        evidence.append(f"Fall in the ratio: {interval(fall, 3, signed=True)}")
        if not any(cost.ratio.low > 1 for cost in costs):
            reason = f"no cost over {rule.reference} was detected, so there is none to explain"
            return Outcome.INCONCLUSIVE, reason, evidence
        if fall.low > 0:
            return Outcome.SUPPORTED, "the ratio of times falls on the longer route", evidence
        if fall.high < rule.constant_within:
            return (
                Outcome.REFUTED,
                "the ratio of times holds or rises on the longer route",
                evidence,
            )
        return Outcome.INCONCLUSIVE, "the ratio may fall or may be constant", evidence

    def _interaction(self, rule: Interaction) -> Ruling:
        """A pattern of intervals: ten truncated replicates cannot carry a formal test."""
        signs, evidence = [], []
        for role, lotes in (("clear", rule.control_lotes), ("obstructed", rule.obstructed_lotes)):
            found = self._between(lotes, rule.cell, [rule.against])
            effects = [c.benefit(rule.cell) for c in found]
            signs.append({(effect.low > 0) - (effect.high < 0) for effect in effects})
            if set(lotes) - {c.condition.lote for c in found}:
                signs[-1].add(0)  # nothing is known of a lote that does not compare the two
            evidence += [
                f"Lote {c.condition.title}, {role}: δ {interval(effect, signed=True)}"
                for c, effect in zip(found, effects, strict=True)
            ]
        clear, obstructed = signs
        if -1 in clear and 1 not in clear and 1 in obstructed:
            reason = f"against {rule.against}, it costs on a clear route and pays on a blocked one"
            return Outcome.SUPPORTED, reason, evidence
        if clear == {1} or obstructed == {-1}:
            where = "better on every clear" if clear == {1} else "worse on every obstructed"
            return Outcome.REFUTED, f"it is {where} route than {rule.against}", evidence
        return Outcome.INCONCLUSIVE, "the intervals show no change of sign", evidence
