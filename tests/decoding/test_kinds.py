"""A kind of draft is one class. The views learn all that they need from what it writes into the trace."""

import pytest
from msgspec.structs import replace

from specviz import Drafted, Settings
from specviz.decoding import drafters
from specviz.decoding.drafters import Kind, kinds_by_family
from specviz.decoding.drafters.base import Guesses, Proposer
from specviz.decoding.drafters.growing import Growing
from specviz.decoding.sampling import Prediction, Proposal
from specviz.replay.frame import frame_at
from specviz.replay.prose.sentences import TARGET, plain_text
from specviz.trace.drafting import Drafting
from specviz.trace.files import write_trace
from specviz.trace.header import ModelInfo
from support.scenes import cursor_after, recorded, staged
from support.tables import WEATHER, scripted, start


class Echo(Kind):
    family = word = "echo"
    drafting = Drafting(words="an echo", action="repeats the {target}'s last word", label="just an echo")

    def proposer(self, setup):
        return Repeater()


class Repeater(Proposer):
    def propose(self, ask):
        token = ask.text[-1]
        for node in range(ask.depth):
            yield Guesses([Proposal(token, Prediction.certain(token, len(WEATHER)), parent=node - 1)])


class Oracle(Kind):
    family = word = "oracle"
    drafting = Drafting(words="an oracle", has_cache=True, runs_layers=True)

    def proposer(self, setup):
        return Growing(scripted([0, 1, 2, 5, 6, 7], len(WEATHER)), self.settings, setup)


@pytest.fixture
def opened_without(monkeypatch, tmp_path):
    """Runs a kind, and opens its trace after the kind has been forgotten."""

    def run(kind):
        with monkeypatch.context() as patch:
            patch.setattr(drafters, "KINDS", (kind, *drafters.KINDS))
            assert kinds_by_family()[kind.family] is kind
            target = scripted([0, 1, 2, 5, 6, 7], len(WEATHER))
            started = start(target, kind.word, (0, 1), WEATHER, k=2, max_new_tokens=4)
            write_trace(tmp_path / "run.specviz", started.header, list(started.events))
        return recorded(tmp_path / "run.specviz")

    return run


def test_the_narration_describes_a_new_kind_in_its_own_words(opened_without):
    replay = opened_without(Echo)
    assert plain_text(frame_at(replay, 0).narration).startswith("The draft, an echo, guesses up to 2 tokens")
    guessing = frame_at(replay, cursor_after(replay, Drafted)).narration
    assert (
        plain_text(guessing)
        == "Guess 1 of 2: the draft repeats the target's last word, and guesses “weather”."
    )
    assert TARGET in guessing


@pytest.mark.parametrize(("kind", "has_a_model"), [(Echo, False), (Oracle, True)])
def test_the_stage_draws_a_cache_and_a_model_only_for_a_kind_that_has_them(opened_without, kind, has_a_model):
    replay = opened_without(kind)
    scene = staged(replay, cursor_after(replay, Drafted))
    assert ("Draft's cache" in [item.text for item in scene.values()]) == has_a_model
    assert any("/run/" in key for key in scene) == has_a_model


def test_the_stage_shows_a_new_kinds_label(opened_without):
    scene = staged(opened_without(Echo), 0)
    assert "just an echo" in [item.text for item in scene.values()]


@pytest.mark.parametrize("family", ["model", "retokenized", "layers", "lookup", "eagle3", "mtp", "dflash"])
def test_an_older_trace_shows_its_draft_as_the_kind_declares_it(family):
    kind = kinds_by_family()[family](Settings(target="t", draft="layers:3", prompt="p"))
    assert ModelInfo(name="layers:3", kind=family).drafting == kind.drafting


def test_what_a_trace_declares_wins_over_the_name_of_its_kind():
    older = ModelInfo(name="d", kind="lookup")
    assert not older.drafting.has_cache
    assert replace(older, declared=Drafting(has_cache=True)).drafting.has_cache
