from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from drone_analysis.study import statistics

tied = st.lists(st.integers(0, 4), min_size=1, max_size=7)


@pytest.mark.parametrize(
    ("x", "y", "p"),
    [
        # R exactRankTests, bloodp
        ([94, 108, 110, 90], [80, 94, 85, 90, 90, 90, 108, 94, 78, 105, 88], 135 / 1365),
        # R coin, rotarod
        ([300] * 12, [22, 300, 75, 271, 300, 18, 300, 300, 163, 300, 300, 300], 100776 / 2704156),
        (range(10), range(10, 20), 2 / 184756),
    ],
)
def test_rank_test_gives_the_published_values(x, y, p):
    assert statistics.rank_test(x, y) == statistics.rank_test(y, x) == (pytest.approx(p), "exact")


@given(tied, tied)
def test_rank_test_equals_brute_force(a, b):
    ranks = stats.rankdata(a + b)
    gaps = [abs(sum(c) - len(a) * ranks.mean()) for c in combinations(ranks, len(a))]
    expected = np.mean(np.array(gaps) >= gaps[0] - 1e-9)
    assert statistics.rank_test(a, b).p == pytest.approx(expected)


def test_rank_test_is_exact_at_sixty_a_cell():
    a, b = np.random.default_rng(1).normal([[0], [0.5]], 1, (2, 60))
    expected = stats.mannwhitneyu(a, b, method="exact").pvalue
    assert statistics.rank_test(a, b) == (pytest.approx(expected), "exact")
    assert statistics.rank_test(a, b + 99).p == pytest.approx(statistics.least_p(60, 60), rel=1e-9)


@pytest.mark.parametrize(("step", "method"), [(1e-6, "normal"), (1, "normal"), (3, "monte_carlo")])
def test_beyond_that_it_is_labelled_and_close_to_the_exact_value(step, method, monkeypatch):
    a, b = np.round(np.random.default_rng(2).normal([[0], [0.3]], 1, (2, 61)) / step)
    estimated = statistics.rank_test(a, b)
    assert estimated.method == method
    monkeypatch.setattr(statistics, "EXACT_WORK", 10**6)
    assert estimated.p == pytest.approx(statistics.rank_test(a, b).p, abs=0.006)


def test_intervals_and_fisher_give_the_published_values():
    # Newcombe 1998, and SciPy's documentation
    assert statistics.wilson(81, 263)[1:] == pytest.approx((0.2553, 0.3662), abs=5e-5)
    assert statistics.wilson(0, 20)[1:] == pytest.approx((0, 0.1611), abs=5e-5)
    assert statistics.newcombe(56, 70, 48, 80)[1:] == pytest.approx((0.0524, 0.3339), abs=5e-5)
    assert statistics.newcombe(9, 10, 3, 10)[1:] == pytest.approx((0.1705, 0.8090), abs=5e-5)
    assert statistics.fisher(8, 10, 1, 6) == pytest.approx(0.034965, abs=1e-6)


def test_cliffs_delta_gives_the_published_value_and_a_seeded_interval():
    a, b = [10, 10, 20, 20, 20, 30, 30, 30, 40, 50], [10, 20, 30, 40, 40, 50]  # R effsize
    delta = statistics.cliff_delta(a, b)
    assert delta.value == -0.25
    assert statistics.cliff_delta(a[::-1], b) == delta
    random = np.random.default_rng(5)
    first, second = random.choice(a, (20_000, 10, 1)), random.choice(b, (20_000, 1, 6))
    plain = np.percentile(np.sign(first - second).mean(axis=(1, 2)), [2.5, 97.5])
    assert delta[1:] == pytest.approx(plain, abs=0.04)


@given(tied, tied)
def test_cliffs_delta_counts_pairs(a, b):
    expected = np.sign(np.subtract.outer(a, b)).mean()
    assert statistics.cliff_delta(a, b).value == pytest.approx(expected)


def test_size_labels_follow_romano():
    labels = [statistics.size_label(d) for d in (0.146, -0.147, 0.33, 0.473, -0.474)]
    assert labels == ["negligible", "small", "medium", "medium", "large"]


def test_one_run_gives_no_interval():
    assert np.isnan(statistics.cliff_delta([1], [2, 3])[1:]).all()
    assert np.isnan(statistics.mean([1])[1:]).all()
