"""Faults that show only with zeros, ties, sampling options, short drafts or trees."""

import json
import threading

import numpy as np
import pytest

import specviz
from specviz.auditing import Case, audit, measure, sampling
from specviz.decoding.randomness import Draws
from specviz.decoding.rules import RULES
from specviz.decoding.rules.base import Ruling, Verdict
from specviz.decoding.sampling import _FILTERS, softmax
from specviz_app.cli.main import main
from support.rules import Backtracking, rejection_that, rejection_with
from support.tables import constant, markov, result

P, Q = [0.3, 0.4, 0.3], [0.6, 0.3, 0.1]


def untruncated_under(option):
    """A p that forgets one sampling option."""

    def probs(prediction):
        forgets = _FILTERS[option] in dict(prediction.sampler._filters)
        return prediction.raw_probs if forgets else prediction.probs

    return probs


def ties_for_best(target, guess):
    return target.greedy and target.scores[guess.token] == target.scores.max()


def is_runner_up(target, guess):
    return target.greedy and guess.token in target.likeliest(2)


def is_as_likely(target, guess):
    return target.probs[guess.token] == guess.prediction.probs[guess.token] < 1


FAULTS = {
    "keeps a guess whose p is 0": ({"keeps": lambda t, guess: t.probs[guess.token] == 0}, "zeros in p"),
    "leaves out of the residual what q lacks": (
        {"residual": lambda p, q: np.where(q > 0, np.maximum(p - q, 0), 0)},
        "zeros in q",
    ),
    "adds to the residual what both lack": (
        {"residual": lambda p, q: np.maximum(p - q, 0) + 1e-6 * (p + q == 0)},
        "zeros in both",
    ),
    "rejects where p equals q": ({"rejects": is_as_likely}, "ties within"),
    "keeps a runner-up when greedy": ({"keeps": is_runner_up}, "greedy decoding, where the first"),
    "keeps either of two best tokens": ({"keeps": ties_for_best}, "two tokens tie"),
    "forgets the temperature": ({"probs": lambda t: t.raw_probs}, "a temperature below 1"),
    "forgets top-k": ({"probs": untruncated_under("top_k")}, "top-k"),
    "forgets top-p": ({"probs": untruncated_under("top_p")}, "top-p"),
    "forgets min-p": ({"probs": untruncated_under("min_p")}, "min-p"),
    "softens a greedy p": ({"probs": lambda t: softmax(t.scores) if t.greedy else t.probs}, "greedy"),
    "trusts a certain draft": (
        {"keeps": lambda t, guess: guess.prediction.greedy and guess.token == t.best},
        "as lookup is",
    ),
}


@pytest.fixture
def install(monkeypatch):
    monkeypatch.setattr(sampling, "_TOKENS_AT_FIRST", 2000)
    return lambda rule: monkeypatch.setitem(RULES, "mine", rule)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_rule_that_is_wrong_only_in_a_corner_is_lossy_and_the_corner_is_named(install, fault):
    parts, corner = FAULTS[fault]
    install(rejection_that(**parts))
    found = audit(Case.of("mine", [0.5, 0.3, 0.2], [0.1, 0.2, 0.7], 2))
    assert (found.total_variation, found.verdict, found.failing.exact) == (0, "Lossy", True)
    assert corner in found.meaning


@pytest.mark.slow
@pytest.mark.parametrize("tree", ["", "2,2"])
def test_the_same_rule_without_a_fault_is_lossless(install, tree):
    install(rejection_that())
    found = audit(Case.of("mine", P, Q, 2, tree=tree))
    assert found.verdict == "Lossless"
    assert ("give a tree" in found.remark) == (not tree)


def test_a_rule_that_counts_on_k_guesses_is_caught_by_a_short_draft(install):
    install(rejection_that(bonus=lambda rule, tree, node: node + 1 if len(tree) == rule.settings.k else 0))
    assert "fewer than k" in audit(Case.of("mine", P, Q, 2)).failing.case.name


@pytest.mark.slow
@pytest.mark.parametrize(
    ("parts", "corner"),
    [
        ({"bonus": lambda rule, tree, node: -1}, "change with the text"),
        ({"bonus": lambda rule, tree, node: tree.depth(node)}, "change with the text"),
        (
            {
                "keeps": lambda t, guess: (
                    t.greedy and guess.prediction.best != guess.prediction.scores.argmax()
                )
            },
            "greedy",
        ),
    ],
)
def test_a_rule_that_is_wrong_only_in_trees_is_lossy_there(install, parts, corner):
    install(rejection_that(**parts))
    assert audit(Case.of("mine", P, Q, 2)).lossless
    assert corner in audit(Case.of("mine", P, Q, 2, tree="2,1")).failing.case.name


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["keeps a guess whose p is 0", "keeps either of two best tokens"])
def test_a_rule_that_has_to_be_sampled_is_caught_in_a_corner_too(install, fault):
    parts, corner = FAULTS[fault]
    install(rejection_that(computes=True, **parts))
    found = audit(Case.of("mine", P, Q, 1))
    assert (found.exact, found.verdict) == (False, "Lossy")
    assert corner in found.failing.case.name


def test_one_sampled_token_that_the_target_never_writes_proves_a_loss(install):
    install(rejection_that(computes=True, residual=lambda p, q: np.maximum(p - q, 0) + 0.002 * (p == 0)))
    found = audit(Case.of("mine", [0.5, 0.5, 0], [0.9, 0.1, 0], 1))
    # Four rounds in ten reject, and 0.002 of a residual of 0.402 is on the third token.
    assert 0 < found.interval[0] < 0.4 * 0.002 / 0.402


@pytest.mark.slow
def test_a_rule_that_takes_its_draw_and_its_correction_from_one_noise_is_lossy(install, monkeypatch):
    by_node = Draws.by_node
    monkeypatch.setattr(
        Draws,
        "by_node",
        lambda draws, purpose, node: by_node(draws, purpose.replace("residual", "accept"), node),
    )
    install(rejection_with())
    p, q = [0.25, 0.25, 0.5], [0, 0, 1]
    found = audit(Case.of("mine", p, q, 1))
    options = {"rule": "mine", "k": 1, "temperature": 1, "max_new_tokens": 2}
    live = [result(constant(p), constant(q), seed=seed, **options)["token_ids"][0] for seed in range(300)]
    shares = np.bincount(live) / len(live)
    assert abs(shares[0] - p[0]) > 0.06
    assert found.verdict == "Lossy"
    assert found.token_probs() == pytest.approx(shares, abs=0.06)


def test_a_draw_is_neither_below_nor_above_nan_as_in_a_real_run(install):
    class Undefined(rejection_with()):
        def judge(self, proposals, target, draws):
            draw = draws.by_node("spare", 0).uniform()
            if draw < np.nan or draw > np.nan:
                return Ruling([Verdict(False)], 0)
            return super().judge(proposals, target, draws)

    install(Undefined)
    assert audit(Case.of("mine", P, Q, 1)).verdict == "Lossless"


def test_a_rule_that_raises_in_a_corner_is_told_which(install):
    install(rejection_that(keeps=lambda t, guess: 1 / float(t.probs[guess.token]) < 0))
    found = audit(Case.of("mine", P, Q, 2))
    assert found.headline == "Raises an error"
    assert "raises an error with zeros in p" in found.meaning
    assert "ZeroDivisionError" in found.report()["table_errors"][0]["message"]


def test_a_greedy_tables_figures_are_what_the_engine_writes(install):
    install(rejection_that(keeps=is_runner_up))
    table = specviz.audit("mine", P, Q)["failing_table"]
    assert (table["options"], table["total_variation"]) == ({"temperature": 0}, 1)
    for key, draft in (("distribution", markov(table["draft_model_after"])), ("target_distribution", None)):
        run = result(markov(table["target_model_after"]), draft, rule="mine", k=table["k"])
        assert table[key][np.ravel_multi_index(run["token_ids"][:4], [4] * 4)] == 1


@pytest.mark.slow
def test_the_command_names_the_case_that_failed(install, capsys):
    install(rejection_that(**FAULTS["forgets top-k"][0]))
    command = ["audit", "--rule", "mine", "--p", "0.3,0.4,0.3", "--q", "0.6,0.3,0.1"]
    assert main(command) == 0
    printed = capsys.readouterr().out
    assert "The rule fails with top-k" in printed
    assert "The table, with k = 3, top-k 2, starts after A." in printed
    assert main([*command, "--json"]) == 0
    table = json.loads(capsys.readouterr().out)["failing_table"]
    assert table["target_model_after"][0] == [0.3, 0.55, 0.15]
    assert table["p_after"][0] == pytest.approx([0.3 / 0.85, 0.55 / 0.85, 0])


@pytest.mark.slow
def test_traversal_verification_is_lossless(install):
    install(Backtracking)
    found = audit(Case.of("mine", P, Q, 2, tree="2,2"))
    assert (found.verdict, found.tokens_text) == ("Lossless", "2.6906")


def test_a_rule_that_falsely_claims_one_path_is_not_called_lossless(install):
    install(type("Claiming", (Backtracking,), {"one_path": True}))
    found = audit(Case.of("mine", P, Q, 2, tree="2,2"))
    assert (found.verdict, found.distance_text) == ("Lossy", "0.04147")


@pytest.mark.slow
def test_a_rule_with_millions_of_branches_is_sampled_without_walking_them(install, monkeypatch):
    calls = []

    class Counting(Backtracking):
        def judge_tree(self, *arguments):
            calls.append(None)
            return super().judge_tree(*arguments)

    monkeypatch.setattr(sampling, "_TOKENS_AT_FIRST", 400)
    install(Counting)
    found = measure(Case.of("mine", P, Q, 3, tree="3,2,2"), threading.Event())
    assert (found.sampled_because, found.lossless) == ("has too many branches", True)
    assert len(calls) < 5000


def test_a_rule_may_read_all_the_predictions_before_it_looks_at_the_tree(install):
    class Stacking(rejection_that()):
        def judge_tree(self, tree, target, draws):
            return super().judge_tree(tree, list(target), draws)

    install(Stacking)
    assert measure(Case.of("mine", P, Q, 2, tree="2,1"), threading.Event()).total_variation == 0
