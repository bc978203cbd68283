"""What a drafter can say and be told, beyond naming a chain."""

from itertools import pairwise

import numpy as np
import pytest
import torch

import specviz
from specviz import Settings, SpecvizError
from support.plugins import EXAMPLES
from support.tables import hashed, result
from support.tiny import generated, tiny_model


@pytest.fixture
def session(plugin):
    with specviz.Session() as opened:
        yield opened


@pytest.fixture
def settings(pair):
    common = {"target": pair.target, "prompt": "w5 w9 w7 w5 w3 w5", "device": "cpu", "max_new_tokens": 40}
    return lambda draft, **options: Settings(**common | options, draft=draft)


@pytest.mark.parametrize("tree", ["", "2,2", "auto:5"])
def test_a_drafter_that_gives_logits_drafts_as_the_built_in_model_does(plugin, tree):
    model = hashed(1.0)

    @specviz.register("own-model")
    class Own(specviz.Drafter):
        def next_logits(self, tokens):
            return model.logits_after(list(tokens)).astype(np.float32)

    runs = [
        result(hashed(), draft, temperature=1, max_new_tokens=40, tree=tree)
        for draft in ("own-model", hashed(1.0))
    ]
    ours, theirs = ([(r["drafted"], r["committed"]) for r in run["rounds"]] for run in runs)
    assert ours == theirs


def test_continuations_are_merged_into_a_tree(plugin):
    @specviz.register("three")
    class Three(specviz.Drafter):
        def guess_tree(self, tokens, depth):
            return [[1, 2, 3], [4], np.array([1, 5])]

    first = result(hashed(), "three", k=2)["rounds"][0]
    assert (first["drafted"], first["parents"]) == ([1, 4, 2, 5], [None, None, 0, 0])
    with pytest.raises(SpecvizError, match="no form for a tree"):
        result(hashed(), "three", rule="block", temperature=1)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "def guess_tree(self, t, d): return [[n // 81, n // 9 % 9, n % 9] for n in range(729)]",
            "819 nodes",
        ),
        ("def guess_tree(self, t, d): return [1, 2]", "TypeError"),
        ("def guess_tree(self, t, d): return [[99]]", "the id 99"),
        ("def next_logits(self, t): return [float('nan')] * 12", "no NaN"),
        ("def guess(self, t, c): return []\n    def after_round(self, result): 1 / 0", "mine.py, line 6"),
    ],
)
def test_a_drafters_fault_ends_the_run_with_its_reason(plugin, body, message):
    plugin(f'import specviz\n\n@specviz.register("bad")\nclass Bad(specviz.Drafter):\n    {body}\n')
    run = result(hashed(), "bad")
    assert (run["stop_reason"], message in run["stop_message"]) == ("error", True)


def test_an_earlier_plugin_keeps_the_names_that_it_gave_its_own_things(plugin):
    @specviz.register("mtp")
    class Earlier(specviz.Drafter):
        tokenizer = "its own"

        def __init__(self, settings):
            self.parameters = {"token": 3}

        def next_logits(self, unrelated, arguments):
            raise AssertionError

        def guess(self, tokens, count):
            return [self.parameters["token"]] * (self.tokenizer == "its own")

    assert result(hashed(), "mtp")["rounds"][0]["drafted"] == [3]


@pytest.mark.parametrize("stock", [False, True])
def test_a_drafter_gets_transformers_hidden_states_for_the_kept_text(session, settings, stock):
    seen = []

    @specviz.register("watcher")
    class Watcher(specviz.Drafter):
        target_layers = (0, 1, -1)

        def guess_tree(self, tokens, depth):
            seen.append((tokens, self.target_states.copy()))
            right = generated(tiny_model(), list(tokens), 2)
            return [[3, 4], [right[0], 5], right[: 1 + len(seen) % 2]]

    trace = session.run(settings("watcher", stock=stock, max_new_tokens=12))
    assert trace.report()["tokens_per_pass"] > 2
    for tokens, states in seen:
        with torch.no_grad():
            hidden = tiny_model()(torch.tensor([tokens[:-1]]), output_hidden_states=True).hidden_states
        np.testing.assert_allclose(states, torch.stack([hidden[at][0] for at in (0, 1, -1)], 1), atol=1e-3)


def test_a_state_that_the_target_lacks_is_refused(session, settings):
    specviz.register("deep")(type("Deep", (specviz.Drafter,), {"target_layers": (3,)}))
    with pytest.raises(SpecvizError, match="hidden state 3, but"):
        session.run(settings("deep"))


def test_a_length_policy_wraps_a_built_in_draft_and_hears_each_round(session, settings, pair):
    @specviz.register("growing")
    class Growing(specviz.Drafter):
        base_draft = specviz.Parameter("lookup")
        length = 1

        def keep_drafting(self, tokens, confidences):
            return len(confidences) < self.length

        def after_round(self, result):
            self.length = self.length + 1 if result.accepted == result.drafted else 1

    trace = session.run(settings("growing", k=8, parameters={"base_draft": pair.draft}))
    rounds = trace.report()["rounds"]
    for before, after in pairwise(rounds[:-3]):
        assert len(after["drafted"]) == (
            before["accepted"] + 1 if before["accepted"] == len(before["drafted"]) else 1
        )
    assert max(len(each["drafted"]) for each in rounds) > 2
    assert (trace.header.settings.parameters, rounds[0]["draft_cache"]) == ({"base_draft": "tiny-draft"}, 6)


def test_a_drafter_can_use_the_tokenizer_from_its_start(session, settings):
    @specviz.register("speller")
    class Speller(specviz.Drafter):
        def __init__(self, settings):
            self.ids = self.tokenizer.encode("w11 w12")

        def guess(self, tokens, count):
            return self.ids * self.tokenizer.decode(tokens).endswith("w5")

    assert session.run(settings("speller")).report()["rounds"][0]["drafted"] == [11, 12]


@pytest.mark.parametrize("name", ["followers", "neighbour"])
def test_the_examples_guess_and_keep_the_text(session, settings, plugin, name):
    plugin(EXAMPLES / f"{name}.py")
    run = session.run(settings(name)).report()
    assert run["token_ids"] == generated(tiny_model(), run["prompt_ids"], 40)
    assert run["rounds"][0]["drafted"][0] in (9, 3)


def test_a_parameter_is_set_checked_and_swept(session, settings, plugin):
    plugin(EXAMPLES / "followers.py")
    widths = [
        session.run(settings("followers", parameters=given)).report()["rounds"][0]["parents"].count(None)
        for given in (None, {"width": 1})
    ]
    assert widths == [2, 1]
    for given, message in (({"width": "wide"}, "must be a whole number"), ({"with": 1}, "They have width")):
        with pytest.raises(SpecvizError, match=message):
            session.run(settings("followers", parameters=given))
    rows = session.sweep(
        settings("followers", parameters={"width": "1,2"}), drafts=["followers", "lookup"], ks=[2]
    ).rows()
    assert [row["draft"] for row in rows] == ["followers (width=1)", "followers (width=2)", "lookup"]
    assert rows[0]["drafted"] < rows[1]["drafted"]
