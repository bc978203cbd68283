"""Faults that one p and one q hide, since they lie in which position a rule reads."""

import json
from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy.stats import chisquare

from specviz import SpecvizError
from specviz.auditing import Case, audit, sampling
from specviz.decoding.rules import RULES
from specviz.decoding.tables import TableModel, logs
from specviz_app.cli.main import main
from support.rules import rejection_with
from support.tables import result

P, Q = [0.5, 0.3, 0.2], [0.1, 0.2, 0.7]

FAULTS = {
    "p of the next position": {"p": lambda node: node + 1},
    "p of the first position": {"p": lambda node: 0},
    "p of the position before": {"p": lambda node: max(0, node - 1)},
    "p stuck from the fourth guess on": {"p": lambda node: min(node, 2)},
    "q of the first guess": {"q": lambda node: 0},
    "q of the guess before": {"q": lambda node: max(0, node - 1)},
    "q of the last guess": {"q": lambda node: -1},
    "q of the round before": {"stale": True},
    "residual from the next p": {"residual_p": lambda node: node + 1},
    "residual from the first q": {"residual_q": lambda node: 0},
    "bonus from the last guess's p": {"bonus": -2},
    "bonus from the first p": {"bonus": 0},
    "bonus from the second p": {"bonus": 1},
}


@pytest.fixture
def install(monkeypatch):
    monkeypatch.setattr(sampling, "_TOKENS_AT_FIRST", 4000)
    return lambda **fault: monkeypatch.setitem(RULES, "mine", rejection_with(**fault))


@pytest.mark.slow
@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_rule_that_reads_the_wrong_position_is_lossy(install, fault, k):
    install(**FAULTS[fault])
    found = audit(Case.of("mine", P, Q, k))
    assert (found.exact, found.total_variation) == (True, 0)
    assert (found.verdict, found.mislabelled) == ("Lossy", True)
    assert found.failing.total_variation > 0.005


@pytest.mark.parametrize("rule", ["match", "rejection", "block"])
def test_the_exact_rules_are_at_distance_0_on_every_table(rule):
    found = audit(Case.of(rule, P, Q, 2))
    assert (found.verdict, {table.total_variation for table in found.tables}) == ("Lossless", {0})


def test_the_same_rule_without_a_fault_is_lossless_on_every_table(install):
    install()
    found = audit(Case.of("mine", P, Q, 4))
    assert found.verdict == "Lossless"
    assert {table.case.k: table.total_variation for table in found.tables} == dict.fromkeys(range(1, 6), 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault", ["p of the next position", "q of the first guess", "bonus from the first p"]
)
def test_a_rule_that_has_to_be_sampled_is_caught_too(install, fault):
    install(computes=True, **FAULTS[fault])
    found = audit(Case.of("mine", P, Q, 1))
    assert (found.exact, found.interval[0], found.verdict) == (False, 0, "Lossy")


@pytest.mark.slow
def test_the_distribution_on_a_table_is_what_the_engine_writes(install):
    install(**FAULTS["p of the next position"])
    failing = audit(Case.of("mine", P, Q, 1)).failing

    def model(rows):
        return TableModel(lambda prefix: logs(rows[prefix[-1]]))

    runs, options = 600, {"rule": "mine", "k": 1, "temperature": 1, "max_new_tokens": 3}
    seen = Counter(
        tuple(
            result(model(failing.case.targets), model(failing.case.drafts), (0,), seed=seed, **options)[
                "token_ids"
            ][:2]
        )
        for seed in range(runs)
    )
    observed = [seen[pair] for pair in product(range(3), repeat=2)]
    assert chisquare(observed, runs * failing.emitted).pvalue > 0.01


def test_a_rule_that_raises_only_on_a_table_is_told_which(install):
    install(p=lambda node: node if node < 2 else 99)
    with pytest.raises(SpecvizError, match=r"IndexError.*not on your p and q.*k = 3"):
        audit(Case.of("mine", P, Q, 1))


def test_the_command_shows_the_failing_table_and_keeps_the_users_figures(install, capsys):
    install(**FAULTS["p of the next position"])
    command = ["audit", "--rule", "mine", "--p", "0.5,0.3,0.2", "--q", "0.1,0.2,0.7", "-k", "3"]
    assert main([*command, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["lossless"], report["total_variation"], report["k"]) == (False, 0, 3)
    assert report["first_token"] == pytest.approx(P)
    table = report["failing_table"]
    p = table["p_after"]
    expected = [p[0][a] * p[a][b] * p[b][c] * p[c][d] for a, b, c, d in product(range(3), repeat=4)]
    assert table["target_distribution"] == pytest.approx(expected)
    gap = np.abs(np.subtract(table["distribution"], expected)).sum() / 2
    assert table["total_variation"] == pytest.approx(gap)

    assert main(command) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].endswith(": Lossy")
    assert "After A: p = 0.6, 0.3, 0.1; q = 0.25, 0.2, 0.55." in lines
