from collections import Counter
from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest
from scipy.stats import chisquare

from specviz import Committed, Judged, Settings, Verified
from specviz.decoding.rules import RULES
from specviz.decoding.rules.rejection import Rejection
from specviz.decoding.sampling import Proposal, Sampler
from support.tables import constant, hashed, logs, markov, replayed, result, start

P = np.array([[0.5, 0.3, 0.2], [0.1, 0.6, 0.3], [0.3, 0.3, 0.4]])
Q = np.array([[0.1, 0.2, 0.7], [0.5, 0.2, 0.3], [0.2, 0.6, 0.2]])


def first_tokens(target, draft, count, **options):
    tokens = []
    for event in start(target, draft, max_new_tokens=count + 1, **options).events:
        tokens += event.tokens if isinstance(event, Committed) else ()
        if len(tokens) >= count:
            break
    return tuple(tokens[:count])


def chance_of_such_pairs(rule, k, runs=1500):
    """The p-value of the first two tokens against the target's own table."""
    seen = Counter(
        first_tokens(markov(P), markov(Q), 2, rule=rule, k=k, temperature=1, seed=seed)
        for seed in range(runs)
    )
    pairs = list(product(range(3), repeat=2))
    return chisquare([seen[pair] for pair in pairs], [runs * P[0, a] * P[a, b] for a, b in pairs]).pvalue


@pytest.mark.slow
@pytest.mark.parametrize(("rule", "k"), [("rejection", 1), ("rejection", 2), ("coupled", 2), ("block", 2)])
def test_token_pairs_have_the_targets_distribution(rule, k):
    assert chance_of_such_pairs(rule, k) > 0.01


@pytest.mark.slow
def test_the_chi_square_test_catches_a_wrong_residual(monkeypatch):
    class ResamplesFromP(Rejection):
        def residual(self, target_probs, draft_probs):
            return target_probs

    monkeypatch.setitem(RULES, "wrong", ResamplesFromP)
    assert chance_of_such_pairs("wrong", 2) < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"top_p": 0.8, "repetition_penalty": 1.3}, {"draft_temperature": 0}])
def test_one_seed_gives_one_text_under_match_and_coupled(options):
    texts = []
    for seed in range(3):
        common = {"temperature": 0.9, "seed": seed, "max_new_tokens": 24, **options}
        texts.append(result(hashed(), None, **common)["text"])
        for rule, noise, k in product(["match", "coupled"], [0, 1, 10], [1, 3, 8]):
            assert result(hashed(), hashed(noise), rule=rule, k=k, **common)["text"] == texts[-1]
    assert len(set(texts)) == 3


def test_a_draft_equal_to_the_target_always_agrees_under_coupled_but_not_under_match():
    options = {"temperature": 1, "max_new_tokens": 60}
    assert result(hashed(), hashed(), rule="coupled", **options)["alpha"] == 1
    assert result(hashed(), hashed(), rule="match", **options)["alpha"] < 0.7


def test_a_greedy_draft_is_judged_against_its_one_hot_q():
    options = {"temperature": 1, "draft_temperature": 0}
    firsts = [
        first_tokens(constant([0.5, 0.5]), constant([0.6, 0.4]), 1, seed=s, **options) for s in range(800)
    ]
    assert firsts.count((0,)) / 800 == pytest.approx(0.5, abs=0.05)
    events = replayed(constant([0.5, 0.5]), constant([0.6, 0.4]), **options).events
    assert next(e for e in events if isinstance(e, Verified)).positions[0].draft.probs == (1, 0)


def test_equal_distributions_leave_no_nan():
    replay = replayed(constant([0.3, 0.7]), constant([0.3, 0.7]), temperature=1)
    position = next(event for event in replay.events if isinstance(event, Verified)).positions[0]
    assert (position.residual, position.residual_mass, replay.metrics.alpha) == (None, 0, 1)


def test_a_rejection_with_an_empty_residual_draws_from_p():
    @dataclass
    class Unlucky:
        def by_node(self, *_):
            return self

        def uniform(self):
            return 1.0

        def choose(self, weights):
            return int(np.argmax(weights / weights.sum()))

    settings = Settings(target="t", draft="d", prompt="x", temperature=1)
    sampler = Sampler(settings, "target")
    same = sampler.predict(logs([0.3, 0.7]), [0])
    ruling = Rejection(settings).judge([Proposal(0, same)], [same, same], Unlucky())
    assert (ruling.accepted, ruling.extra) == (0, 1)


def test_a_draft_equal_to_the_target_is_always_accepted_and_stays_in_the_nucleus():
    # At temperature 0.5 these become 0.53, 0.30, 0.13 and 0.03, so top-p 0.8 keeps two.
    probs = [0.4, 0.3, 0.2, 0.1]
    run = result(constant(probs), constant(probs), temperature=0.5, top_p=0.8, max_new_tokens=200)
    assert (run["accepted_per_drafted"], set(run["token_ids"])) == (1, {0, 1})


def test_rejection_keeps_a_token_that_greedy_decoding_would_not():
    p, q = [0.3, 0.5, 0.2], [0.2, 0.1, 0.7]
    replay = replayed(constant(p), constant(q), temperature=1, k=1, max_new_tokens=300)
    verdicts = [e for e in replay.events if isinstance(e, Judged) and abs(e.evidence.draft_prob - 0.2) < 1e-6]
    assert len(verdicts) > 20
    assert all(verdict.accepted for verdict in verdicts)
    assert set(result(constant(p), constant([0.9, 0.05, 0.05]))["token_ids"]) == {1}
