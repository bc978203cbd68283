"""Sibling subtrees are drafted independently for any rule that may look at more than one."""

import threading

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.stats import chi2_contingency, chisquare

import specviz
from specviz import Committed, Settings
from specviz.decoding.randomness import Draws
from specviz.decoding.rules import RULES
from specviz.decoding.rules.rejection import Rejection
from specviz.decoding.run import make_loop
from support.rules import Backtracking, rejection_that
from support.tables import constant, hashed, result, table_setup

P, Q = (0.3, 0.4, 0.3), (0.6, 0.3, 0.1)

LOGITS_DRAFTER = """import numpy, specviz

@specviz.register("even")
class Even(specviz.Drafter):
    def next_logits(self, tokens):
        return numpy.zeros(3)
"""


@pytest.fixture
def register(plugin):
    """The `plugin` fixture takes the rule away afterwards."""
    return specviz.register("mine")


def cousins(draft, rule):
    """For each pair of tokens, how often they were the children of a round's two first guesses."""
    run = result(constant(P), draft, rule=rule, tree="2,1", temperature=1, max_new_tokens=300)
    counts = np.zeros((3, 3))
    for each in run["rounds"][:-2]:
        counts[each["drafted"][2], each["drafted"][3]] += 1
    return counts


@pytest.mark.parametrize("draft", ["a model", "a plugin's logits"])
def test_a_plugins_rule_gets_independent_subtrees(plugin, register, draft):
    plugin(LOGITS_DRAFTER)
    register(Backtracking)
    counts = cousins(constant([1 / 3] * 3) if draft == "a model" else "even", "mine")
    assert chi2_contingency(counts).pvalue > 0.01


def test_a_subclass_that_judges_trees_in_its_own_way_does_not_inherit_shared_noise(register):
    register(type("Mine", (Rejection,), {"judge_tree": Backtracking.judge_tree}))
    assert chi2_contingency(cousins(constant([1 / 3] * 3), "mine")).pvalue > 0.01


@pytest.mark.slow
def test_a_live_run_of_traversal_verification_writes_the_targets_distribution(register):
    register(Backtracking)
    settings = Settings(
        target="t", draft="d", prompt="a", rule="mine", tree="2,2", temperature=1, max_new_tokens=100
    )
    tokens, lengths = [], []
    for seed in range(40):
        loop = make_loop(
            replace(settings, seed=seed), table_setup(constant(P), constant(Q)), threading.Event()
        )
        rounds = [step.tokens for step in loop.steps() if isinstance(step, Committed)]
        tokens += loop.text.tokens[1:]
        lengths += map(len, rounds[:-2])
    assert chisquare(np.bincount(tokens), len(tokens) * np.array(P)).pvalue > 0.01
    assert np.mean(lengths) == pytest.approx(2.6906, abs=0.04)


def tokens(rule, **options):
    run = result(
        hashed(width=6), hashed(1.0, 6), rule=rule, temperature=1, seed=3, max_new_tokens=24, **options
    )
    return "".join(map(str, run["token_ids"]))


@pytest.mark.parametrize(
    ("rule", "text"), [("rejection", "520003122033034400455423"), ("coupled", "543233244341332405243533")]
)
def test_a_built_in_rules_seed_keeps_its_text_on_a_tree(rule, text):
    """The texts were written when all the subtrees of every rule shared their noise."""
    assert tokens(rule, tree="3,2,2") == text


@pytest.mark.parametrize("shape", [{"k": 3}, {"tree": "1,1,3"}, {"tree": "auto:6"}])
def test_a_plugins_seed_keeps_its_text_where_no_two_subtrees_are_sampled(register, shape):
    register(type("Mine", (Rejection,), {"one_path": False}))
    assert tokens("mine", **shape) == tokens("rejection", **shape)


def test_a_plugin_that_declares_one_path_gets_the_noise_of_the_built_in_rules(register):
    register(type("Mine", (rejection_that(),), {"one_path": True}))
    counts = cousins(constant([1 / 3] * 3), "mine")
    assert np.trace(counts) == counts.sum() > 50


def test_a_plugin_that_drafts_with_the_targets_noise_keeps_it_in_every_subtree(register):
    register(type("Mine", (RULES["coupled"],), {"one_path": False}))
    mine, built_in = (
        result(hashed(), hashed(1.0), rule=rule, tree="3,2", temperature=1)["rounds"]
        for rule in ("mine", "coupled")
    )
    assert mine == built_in


def test_the_text_itself_has_noise_as_the_node_minus_1():
    draws = Draws(seed=0, round=0, start=1)
    assert len({draws.by_node("mine", node).uniform() for node in (-1, 0, 1)}) == 3
