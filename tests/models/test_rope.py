import pytest
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

from specviz.engines.torch.running import rope
from support.engine import run
from support.tiny import generated, save, tiny_model


def words(count):
    return " ".join(f"w{3 + 7 * at % 61}" for at in range(count))


def phi3(switch, **options):
    factors = {"short_factor": [1.0, 1.0, 1.1, 1.2], "long_factor": [2.0, 5.0, 9.0, 20.0]}
    return tiny_model(
        "phi3",
        context=1024,
        original_max_position_embeddings=switch,
        rope_parameters={"rope_type": "longrope", "rope_theta": 10000.0, **factors},
        **options,
    )


def test_every_rope_type_of_this_transformers_is_known():
    assert set(ROPE_INIT_FUNCTIONS) <= rope.KNOWN


@pytest.mark.parametrize("stock", [False, True])
@pytest.mark.parametrize("length", [257, 469])
def test_a_prompt_past_the_switch_uses_the_long_factors_from_its_first_chunk(tmp_path, stock, length):
    target, draft = save(tmp_path / "t", phi3(256)), save(tmp_path / "d", phi3(256, noise=0.02))
    for name in ("none", draft, "layers:1"):
        result = run(target, name, prompt=words(length), stock=stock, max_new_tokens=12)
        assert result["token_ids"] == generated(phi3(256), result["prompt_ids"], 12, use_cache=False)


@pytest.mark.parametrize("stock", [False, True])
@pytest.mark.parametrize("length", [20, 32])
def test_a_run_stops_at_the_switch_and_says_why(tmp_path, stock, length):
    target, draft = save(tmp_path / "t", phi3(32)), save(tmp_path / "d", phi3(32, noise=0.02))
    for name, k in (("none", 4), (draft, 3), (draft, 7), ("lookup", 4)):
        result = run(target, name, prompt=words(length), k=k, stock=stock)
        assert result["token_ids"] == generated(phi3(32), result["prompt_ids"], 33 - length)
        assert result["stop_reason"] == "context"
        assert "longrope" in result["notes"][0]


def test_a_draft_with_a_switch_of_its_own_does_not_stop_the_target(pair, tmp_path):
    result = run(pair.target, save(tmp_path, phi3(16)), prompt=words(10))
    assert result["token_ids"] == generated(tiny_model(), result["prompt_ids"], 24)


ORIGINAL = {"original_max_position_embeddings": 64}


@pytest.mark.parametrize("stock", [False, True])
@pytest.mark.parametrize(
    ("context", "parameters"),
    [
        (256, {"rope_type": "linear", "factor": 4.0}),
        (256, {"rope_type": "dynamic", "factor": 4.0}),
        (256, {"rope_type": "proportional", "partial_rotary_factor": 0.5}),
        (
            256,
            {"rope_type": "llama3", "factor": 4.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
            | ORIGINAL,
        ),
        (256, {"rope_type": "yarn", "factor": 4.0} | ORIGINAL),
        # As Qwen tells its users to: YaRN is added, and the context is left unscaled.
        (64, {"rope_type": "yarn", "factor": 4.0} | ORIGINAL),
    ],
)
def test_every_other_rope_type_gives_transformers_text(tmp_path, context, parameters, stock):
    model = tiny_model(context=context, rope_parameters={"rope_theta": 10000.0, **parameters})
    result = run(save(tmp_path, model), "layers:1", prompt=words(150), stock=stock)
    assert result["token_ids"] == generated(model, result["prompt_ids"], 24)
