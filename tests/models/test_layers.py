import pytest
import torch

from specviz import Settings, SpecvizError
from specviz.decoding.drafters.kind import Need
from specviz.engines.registry import Engines
from specviz.engines.torch.loading import weights as loading
from specviz.engines.torch.running.layers import truncated
from specviz.engines.torch.running.tuned import checks
from support.engine import load, run
from support.tiny import family_model, save


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save(tmp_path_factory.mktemp("layers") / "three", family_model("llama"))


def test_the_cut_model_shares_every_weight_and_leaves_the_whole_one_alone():
    whole = family_model("llama")
    config = whole.config.to_dict()
    cut = truncated(whole, "model.layers", 1)
    assert {id(weight) for weight in cut.parameters()} < {id(weight) for weight in whole.parameters()}
    assert (len(cut.model.layers), len(whole.model.layers), whole.config.to_dict()) == (1, 3, config)


def test_the_draft_is_named_and_takes_no_memory_of_its_own(folder):
    settings = Settings(target=folder, draft="layers:2", prompt="w5", device="cpu", stock=True)
    (lane,) = Engines(quiet=True).lanes([settings])
    setup = lane.setup(lane.settings)
    info = setup.draft.info
    assert (info.name, info.kind, info.weight_bytes) == ("layers:2", "layers", 0)
    assert setup.target.info.weight_bytes == 4 * family_model("llama").num_parameters()


def test_each_depth_is_proved_once_and_each_draft_has_its_own_cache(folder, monkeypatch):
    monkeypatch.setattr(checks, "is_faster", lambda *_: True)
    loaded = load(folder)
    first = loaded.first_layers(2, Need())
    assert first.info.path.endswith("compiled pass")
    first.model.extend([5, 9], 1)
    for owner, name in ((torch.jit, "trace"), (loading, "prove_rewind")):
        monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail("done again"))
    assert (loaded.first_layers(2, Need()).model.length, first.model.length) == (0, 2)


@pytest.mark.parametrize("count", [3, 40])
def test_all_the_layers_or_more_are_refused(folder, count):
    with pytest.raises(SpecvizError, match=r"“three” has only 3. Choose layers:2 or fewer"):
        run(folder, f"layers:{count}")
