"""Any guesses would give the right text, so a head's logits are held against other implementations'."""

import json
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from msgspec.structs import replace
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM
from transformers.cache_utils import MtpCache
from transformers.modeling_layers import MtpModel

import specviz
from specviz import Settings, SpecvizError
from specviz.decoding.fork import Fork, start_fork
from specviz.decoding.interfaces import BEFORE_FINAL_NORM
from specviz.engines.registry import Engines
from specviz.engines.torch.running.fixed.general import GeneralNetwork
from specviz.engines.torch.running.fixed.lean import LeanNetwork
from specviz.engines.torch.running.fixed.model import FixedModel, FixedPass
from specviz.engines.torch.running.tuned import checks
from specviz.replay.replay import Replay
from support import heads
from support.scenes import staged
from support.tiny import family_model, generated, letter_tokenizer, save, tiny_model

ORACLES = np.load(Path(__file__).with_name("oracles") / "logits.npz")
PROMPT = "".join(chr(ord("0") + token) for token in heads.PROMPT)
EXPERTS = {
    "n_routed_experts": 4,
    "num_experts_per_tok": 2,
    "moe_intermediate_size": 32,
    "n_group": 1,
    "topk_group": 1,
}
EXPERTS |= {"first_k_dense_replace": 0}
LATENT = {
    "kv_lora_rank": 32,
    "q_lora_rank": 32,
    "qk_rope_head_dim": 8,
    "qk_nope_head_dim": 8,
    "v_head_dim": 8,
}
MTP = {"glm4_moe": EXPERTS | {"head_dim": 8}, "deepseek_v3": EXPERTS | LATENT | {"num_key_value_heads": 4}}
ONE = {"num_mtp_layers": 1}
MTP |= {"sarvam_mla": MTP["deepseek_v3"] | ONE}
ONE |= {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32, "head_dim": 8}
MTP |= dict.fromkeys(("param2moe", "sarvam_moe"), EXPERTS | ONE)
MTP |= {"ernie4_5_moe": ONE | {"moe_num_experts": 4, "moe_k": 2, "moe_layer_start_index": 0}}
MTP |= {"mellum": ONE | {"layer_types": ["full_attention", "sliding_attention"], "sliding_window": 6}}


@pytest.fixture(autouse=True)
def always_faster(monkeypatch):
    monkeypatch.setattr(checks, "is_faster", lambda *_: True)


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    return save(tmp_path_factory.mktemp("heads") / "target", heads.target(), letter_tokenizer())


@pytest.fixture(params=[False, True], ids=["tuned", "stock"])
def stock(request):
    return request.param


def settings(target, draft, **options):
    return Settings(
        target=target, draft=draft, **{"prompt": PROMPT, "device": "cpu", "max_new_tokens": 24, **options}
    )


@pytest.fixture
def drafted(plugin):
    """The logits behind every guess of the real loop, after full, partial and no acceptance."""
    rounds = []

    @specviz.register("scripted")
    class Scripted(specviz.Rule):
        info = specviz.RuleInfo(title="Scripted", promise="None.", lossless=False)

        def judge(self, proposals, target, draws):
            rounds.append([each.prediction.logits for each in proposals])
            kept = heads.ACCEPTED[draws.round % len(heads.ACCEPTED)]
            return specviz.Ruling(
                [specviz.Verdict(at < kept) for at in range(len(proposals))][: kept + 1], heads.EXTRA
            )

    def logits(target, draft, **options):
        rounds.clear()
        specviz.Session().run(settings(target, draft, rule="scripted", k=heads.K, **options))
        return np.array(rounds[: len(heads.ACCEPTED)])

    return logits


@pytest.mark.parametrize("variant", [name for name in heads.EAGLE if name != "window"])
def test_eagle_3_guesses_as_speculators_does(target, tmp_path, drafted, stock, variant):
    head = heads.save_head(tmp_path / "head", *heads.eagle(variant))
    np.testing.assert_allclose(drafted(target, head, stock=stock), ORACLES[f"eagle {variant}"], atol=1e-3)


@pytest.mark.parametrize("more", [{}, {"eagle_config": {"eagle_aux_hidden_state_layer_ids": [1, 3, 4]}}])
def test_safeailabs_layout_is_the_same_head(target, tmp_path, drafted, more):
    config, tensors = heads.flat(*heads.eagle("plain"))
    head = heads.save_head(tmp_path / "head", config | more, tensors)
    if more:
        torch.save(tensors, tmp_path / "head" / "pytorch_model.bin")
        (tmp_path / "head" / "model.safetensors").unlink()
    np.testing.assert_allclose(drafted(target, head, allow_pickle=True), ORACLES["eagle plain"], atol=1e-3)


@pytest.mark.parametrize("variant", heads.DFLASH)
def test_dflash_guesses_as_its_own_package_does(target, tmp_path, drafted, stock, variant):
    head = heads.save_head(tmp_path / "head", *heads.dflash(variant))
    np.testing.assert_allclose(drafted(target, head, stock=stock), ORACLES[f"dflash {variant}"], atol=1e-3)


def flat_eagle(variant="plain", **change):
    config, tensors = heads.flat(*heads.eagle(variant))
    return config | change, tensors


def plain_dflash(inner=(), **change):
    config, tensors = heads.dflash("plain")
    return config | change | {"dflash_config": config["dflash_config"] | dict(inner)}, tensors


def with_tensors(head, more):
    config, tensors = head
    return config, tensors | more


AUX = "eagle_aux_hidden_state_layer_ids"
WINDOW_OFF = {"sliding_window": 2, "use_sliding_window": False}
WINDOW_ON = {"sliding_window": 3, "use_sliding_window": True}
FULL, SLIDING = "full_attention", "sliding_attention"
LEFT_BY_TRAINING = {
    "t2d": torch.ones(64, dtype=torch.bool),
    "verifier_lm_head.weight": torch.ones(64, 32),
    "verifier_norm.weight": torch.ones(32),
    "midlayer.self_attn.rotary_emb.inv_freq": torch.ones(4),
    "input_norm.weight": torch.ones(96),
}
TARGETS_TABLES = {
    "embed_tokens.weight": heads.tensor("model.embed_tokens.weight", 64, 32),
    "lm_head.weight": heads.tensor("lm_head.weight", 64, 32),
}
SAME_HEADS = {
    "eagle plain": {
        "a window that is off": flat_eagle(**WINDOW_OFF),
        "a window that nothing turns on": flat_eagle(sliding_window=2),
        "labelled phi3": flat_eagle(model_type="phi3", partial_rotary_factor=1.0),
        "labelled qwen2": flat_eagle(model_type="qwen2", **WINDOW_OFF),
        "labelled qwen3": flat_eagle(model_type="qwen3", max_window_layers=1, **WINDOW_ON),
        "mrope": flat_eagle(rope_scaling={"type": "mrope", "mrope_section": [2, 1, 1]}),
        "target_layer_ids": flat_eagle(target_layer_ids=[1, 3, 4]),
        "what training leaves": with_tensors(flat_eagle(), LEFT_BY_TRAINING),
    },
    "eagle last layer": {
        "target_layer_ids": flat_eagle(target_layer_ids=[2, 5, 7]),
        "layers in eagle_config": flat_eagle(eagle_config={AUX: [2, 5, 7]}),
        "states in eagle_config": flat_eagle(eagle_config={AUX: [3, 6, 8]}),
        "layer_ids": flat_eagle(eagle_config={"layer_ids": [3, 6, 8]}),
    },
    "dflash plain": {
        "a window that is off": plain_dflash(**WINDOW_OFF),
        "copies of the target's tables": with_tensors(plain_dflash(), TARGETS_TABLES),
        "is_causal over causal": plain_dflash({"causal": True}, is_causal=False),
    },
    "dflash causal": {"causal": plain_dflash({"causal": True})},
    "dflash two-way window": {
        "use_swa": plain_dflash({"use_swa": True, "swa_window_size": 3}),
        "use_swa over full layers": plain_dflash({"use_swa": True}, layer_types=[FULL] * 2, **WINDOW_ON),
        "not causal": plain_dflash({"causal": False, "swa_window_size": 3}, layer_types=[SLIDING] * 2),
    },
}
"""Other ways to write the recorded heads, as vLLM's and SGLang's sources read them."""


@pytest.mark.parametrize(
    ("oracle", "way"), [(oracle, way) for oracle, ways in SAME_HEADS.items() for way in ways]
)
def test_another_way_to_write_a_head_gives_the_same_guesses(target, tmp_path, drafted, oracle, way):
    head = heads.save_head(tmp_path / "head", *SAME_HEADS[oracle][way])
    np.testing.assert_allclose(drafted(target, head, stock=True), ORACLES[oracle], atol=1e-3)


@pytest.mark.parametrize(
    "head", [heads.eagle("window"), flat_eagle(sliding_window=4, use_sliding_window=True)]
)
def test_eagle_3_keeps_a_window_that_is_asked_for(target, tmp_path, drafted, head):
    """speculators trains later guesses in the first one's window, so only the first can be compared."""
    logits = drafted(target, heads.save_head(tmp_path / "head", *head), stock=True)
    np.testing.assert_allclose(logits[0, 0], ORACLES["eagle window"][0, 0], atol=1e-3)
    assert not np.allclose(logits[0, 0], ORACLES["eagle plain"][0, 0], atol=1e-2)


@pytest.mark.parametrize(
    ("oracle", "head"),
    [("eagle plain", flat_eagle(logit_scale=0.5)), ("dflash plain", plain_dflash(logit_scale=0.5))],
)
def test_logit_scale_multiplies_a_heads_logits(target, tmp_path, drafted, oracle, head):
    logits = drafted(target, heads.save_head(tmp_path / "head", *head), stock=True)
    np.testing.assert_allclose(logits, ORACLES[oracle] / 2, atol=1e-3)


def test_dflash_uses_its_own_output_layer_and_vocabulary(target, tmp_path, drafted):
    own = {"lm_head.weight": 2 * TARGETS_TABLES["lm_head.weight"][1::2], "d2t": torch.arange(32) + 1}
    head = heads.save_head(tmp_path / "head", *with_tensors(plain_dflash(draft_vocab_size=32), own))
    logits = drafted(target, head, stock=True)[0]
    np.testing.assert_allclose(logits[:, 1::2], 2 * ORACLES["dflash plain"][0, :, 1::2], atol=1e-3)
    assert np.isneginf(logits[:, ::2]).all()


def test_a_tied_heads_output_layer_is_its_own_embedding(target, tmp_path, drafted):
    config, tensors = flat_eagle(draft_vocab_size=64)
    del tensors["d2t"], tensors["lm_head.weight"]
    tensors["embed_tokens.weight"] = heads.tensor("table", 64, 32)
    tied = heads.save_head(tmp_path / "tied", config | {"tie_word_embeddings": True}, tensors)
    tensors["lm_head.weight"] = heads.tensor("table", 64, 32)
    expected = drafted(target, heads.save_head(tmp_path / "untied", config, tensors), stock=True)
    np.testing.assert_allclose(drafted(target, tied, stock=True), expected, atol=1e-4)


def test_a_bias_is_added_to_the_merged_states(target, tmp_path, drafted):
    def guesses(name, bias):
        head = with_tensors(flat_eagle(bias=True), {"fc.bias": bias})
        return drafted(target, heads.save_head(tmp_path / name, *head), stock=True)

    np.testing.assert_allclose(guesses("zeros", torch.zeros(32)), ORACLES["eagle plain"], atol=1e-3)
    assert not np.allclose(guesses("ones", torch.ones(32)), ORACLES["eagle plain"], atol=1e-2)


def test_the_attention_heads_need_not_divide_the_hidden_size(target, tmp_path, drafted):
    """Two more heads, whose output is weighted by zero, change nothing."""
    config, tensors = flat_eagle(num_attention_heads=6, num_key_value_heads=3)
    for name, rows in (("q_proj", 16), ("k_proj", 8), ("v_proj", 8)):
        key = f"midlayer.self_attn.{name}.weight"
        tensors[key] = torch.cat([tensors[key], torch.ones(rows, 64)])
    key = "midlayer.self_attn.o_proj.weight"
    tensors[key] = torch.cat([tensors[key], torch.zeros(32, 16)], 1)
    head = heads.save_head(tmp_path / "head", config, tensors)
    np.testing.assert_allclose(drafted(target, head, stock=True), ORACLES["eagle plain"], atol=1e-3)


@pytest.mark.parametrize("network", [GeneralNetwork, LeanNetwork])
def test_a_gpus_pass_gives_the_last_state_both_before_and_after_the_norm(network):
    cache = FixedModel(FixedPass(network(heads.target()), padded=True), None, (BEFORE_FINAL_NORM, -1))
    cache.extend(heads.PROMPT, 1)
    model, ids = heads.target().model, torch.tensor([heads.PROMPT])
    with torch.no_grad():
        after = model(ids).last_hidden_state[0]
        model.norm = torch.nn.Identity()
        before = model(ids).last_hidden_state[0]
    np.testing.assert_allclose(cache.take_states(), torch.stack([before, after], 1), atol=2e-3)


def test_a_trace_names_the_last_layer_by_its_number(target, tmp_path):
    head = heads.save_head(tmp_path / "head", *heads.eagle("last layer"))
    trace = specviz.Session().run(settings(target, head, stock=True, max_new_tokens=2))
    assert trace.header.draft.reads == (3, 6, 8)


def test_a_config_key_that_specviz_does_not_know_is_named_in_a_note(target, tmp_path):
    known = {"torch_dtype": "float32", "target_model_type": "qwen2_5_vl", "bos_token_id": 1, "unset": None}
    config = flat_eagle(residual_gain=2, eagle_config={"use_fc": False}, **known)
    head = heads.save_head(tmp_path / "head", *config)
    (note,) = specviz.Session().run(settings(target, head, stock=True, max_new_tokens=2)).report()["notes"]
    assert "does not know, and ignores: residual_gain, use_fc. " in note


def with_mtp(folder, kind):
    """A checkpoint as its makers lay it out. The extra layer is shaped like the last attention layer."""
    qwen = kind == "qwen3_5_text"
    model = family_model(kind, layers=2, mtp_num_hidden_layers=1) if qwen else tiny_model(kind, **MTP[kind])
    save(folder, model, letter_tokenizer())
    tensors, prefix = load_file(folder / "model.safetensors"), "mtp.layers.0." if qwen else "model.layers.2."
    shapes = {
        prefix + name.partition("layers.1.")[2]: each.shape
        for name, each in tensors.items()
        if "layers.1." in name
    }
    own = ("mtp.pre_fc_norm_embedding", "mtp.pre_fc_norm_hidden", "mtp.norm", "mtp.fc")
    *norms, merge = (
        own if qwen else (prefix + name for name in ("enorm", "hnorm", "shared_head.norm", "eh_proj"))
    )
    shapes |= {f"{name}.weight": (32,) for name in norms} | {f"{merge}.weight": (32, 64)}
    extra = {name: heads.tensor(name, *shape) for name, shape in shapes.items()}
    save_file(tensors | extra, folder / "model.safetensors", {"format": "pt"})
    return str(folder), extra


def stepped(model, layer):
    """`layer(ids, states)` gives its own states and logits, over a whole text and with no cache."""

    def logits_after(text, guesses):
        states = model(torch.tensor([text[:-1]]), output_hidden_states=True, use_cache=False).hidden_states[
            -1
        ]
        for count in range(len(guesses) + 1):
            own, logits = layer(torch.tensor([text[1:] + guesses[:count]]), states)
            states = torch.cat([states, own[:, -1:]], 1)
        return logits[0, -1]

    return heads.played(logits_after)


@pytest.mark.parametrize("kind", MTP)
def test_mtp_guesses_as_transformers_does(tmp_path, drafted, stock, kind):
    folder, _ = with_mtp(tmp_path, kind)
    model = AutoModelForCausalLM.from_pretrained(folder)
    model._keys_to_ignore_on_load_unexpected = [r"model\.layers\.2.*"]
    theirs = MtpModel.from_pretrained(model, device_map={"": "cpu"})

    def layer(ids, states):
        given = torch.arange(1, ids.shape[1] + 1)[None]
        own = theirs.forward_layer(0, states, given, MtpCache(config=theirs.config), input_ids=ids)
        return own, theirs(ids, states, None, given, MtpCache(config=theirs.config))[1]

    np.testing.assert_allclose(drafted(folder, "mtp", stock=stock), stepped(model, layer), atol=2e-3)


def test_qwen_3_5s_mtp_has_the_arithmetic_that_llama_cpp_gives_it(tmp_path, drafted, stock):
    folder, extra = with_mtp(tmp_path, "qwen3_5_text")
    model, block = (family_model("qwen3_5_text", layers=2) for _ in range(2))
    block = block.model.layers[1]
    block.load_state_dict({n.removeprefix("mtp.layers.0."): t for n, t in extra.items() if "layers" in n})

    def normed(values, name):
        return torch.nn.functional.rms_norm(values, (32,), 1 + extra[f"mtp.{name}.weight"], 1e-6)

    def layer(ids, states):
        both = [
            normed(model.model.embed_tokens(ids), "pre_fc_norm_embedding"),
            normed(states, "pre_fc_norm_hidden"),
        ]
        merged, count = torch.cat(both, -1) @ extra["mtp.fc.weight"].T, ids.shape[1]
        turn = model.model.rotary_emb(merged, torch.arange(count).expand(3, 1, -1))
        mask = torch.full((1, 1, count, count), -torch.inf).triu(1)
        own = normed(block(merged, position_embeddings=turn, attention_mask=mask), "norm")
        return own, model.lm_head(own)

    np.testing.assert_allclose(drafted(folder, "mtp", stock=stock), stepped(model, layer), atol=2e-3)


@pytest.fixture(params=["eagle3", "dflash", "mtp"])
def headed(request, target, tmp_path):
    if request.param == "mtp":
        return settings(with_mtp(tmp_path, "glm4_moe")[0], "mtp")
    made = heads.eagle("plain") if request.param == "eagle3" else heads.dflash("plain")
    return settings(target, heads.save_head(tmp_path / "head", *made))


def test_a_head_runs_under_every_lossless_rule_and_its_trace_draws(headed, tmp_path):
    session, model = specviz.Session(), AutoModelForCausalLM.from_pretrained(headed.target)
    for options in ({"k": 8}, {"prompt": "A"}, {"prompt": "AB" * 70, "max_new_tokens": 4}):
        if len(options.get("prompt", "")) < model.config.max_position_embeddings:
            run = session.run(replace(headed, **options)).report()
            assert run["token_ids"] == generated(model, run["prompt_ids"], len(run["token_ids"]))
    plain = session.run(replace(headed, draft="none", temperature=1)).text
    for rule in ("rejection", "block", "match", "coupled"):
        trace = session.run(replace(headed, rule=rule, temperature=1))
        assert trace.text == plain or rule in ("rejection", "block")
    assert session.run(replace(headed, dtype="bfloat16")).report()["stop_reason"] == "length"
    trace.save(tmp_path / "run.specviz")
    assert specviz.read_trace(tmp_path / "run.specviz") == trace
    assert "states" not in json.dumps(
        [list(json.loads(line)) for line in (tmp_path / "run.specviz").open(encoding="utf-8")]
    )
    replay = Replay(trace.header, trace.events)
    assert "the head reads" in staged(replay, replay.rounds[1].start + 1)["pass/feed/name"].text


def test_a_heads_tree_holds_on_each_branch_what_its_chain_would(headed):
    session = specviz.Session()
    if "head" in headed.draft and "DFlash" in Path(headed.draft, "config.json").read_text():
        with pytest.raises(SpecvizError, match="cannot branch: it guesses a whole block"):
            session.run(replace(headed, tree="2,2"))
        return
    lane = Engines(quiet=True).lane(replace(headed, tree="2,2,2"))
    run = lane.start()
    replay = Replay(run.header, run.events)
    for span in replay.rounds[:4]:
        nodes = [
            node for event in replay.events[span.start : span.end] for node in getattr(event, "nodes", ())
        ]
        text, setup = (
            [*heads.PROMPT, *(token.id for token in replay.tokens[: span.tokens_before])],
            lane.setup(lane.settings),
        )
        setup.target.model.extend(text[:-1], 1)
        setup.draft.model.give(setup.target.model.take_states())
        for fed in (text, [nodes[1].token], [nodes[5].token]):
            logits = setup.draft.model.extend(fed, 1)[0]
        assert [node.token for node in nodes[12:]] == np.argsort(-logits)[:2].tolist()
    assert session.run(replace(headed, tree="auto:7")).text == replay.stopped.text


def test_a_what_if_that_changes_nothing_drafts_as_before(headed):
    lane = Engines(quiet=True).lane(headed)
    run = lane.start()
    original = Replay(run.header, run.events)
    fork = Fork(run.header, original.events[: original.rounds[3].start])
    again = start_fork(fork, lane.settings, lane.setup(lane.settings), threading.Event())
    assert [span.drafted for span in Replay(again.header, again.events).rounds] == [
        s.drafted for s in original.rounds
    ]


def test_a_sweep_counts_a_head_and_gives_each_engines_settings(headed):
    session = specviz.Session()
    trace, found = session.run(headed), session.sweep(headed, ks=[4]).report()
    assert found["results"][0]["drafted"] == sum(len(each["drafted"]) for each in trace.report()["rounds"])
    llama_cpp, vllm, *_ = (each["text"] for each in found["verdict"]["engines"])
    assert f"--spec-type draft-{trace.header.draft.kind} --spec-draft-n-max 4" in llama_cpp
    assert ("-md" in llama_cpp, f'"method": "{trace.header.draft.kind}"' in vllm) == (
        headed.draft != "mtp",
        True,
    )


def broken(change=(), drop=None):
    config, tensors = heads.flat(*heads.eagle("plain"))
    return config | dict(change), {name: each for name, each in tensors.items() if name != drop}


@pytest.mark.parametrize(
    ("head", "message"),
    [
        (broken(drop="midlayer.hidden_norm.weight"), "its weights lack midlayer.hidden_norm.weight"),
        (broken(drop="d2t"), "its weights lack d2t"),
        (
            broken({"vocab_size": 128}),
            "another target: one with a vocabulary of 128, where “test/target” has 64",
        ),
        (
            broken({"intermediate_size": 48}),
            r"gate_proj.weight is \[64, 32\], where its config gives \[48, 32\]",
        ),
        (broken({"eagle_aux_hidden_state_layer_ids": [1, 2, 40]}), "hidden state 40"),
        (heads.dflash("plain"), "another target: one with a depth of 8"),
        (({"medusa_num_heads": 4}, broken()[1]), "is a Medusa head"),
        (({"model_type": "llama", "num_hidden_layers": 1}, broken()[1]), "EAGLE-1"),
        (({"speculators_model_type": "mlp"}, broken()[1]), "of the type mlp"),
        (broken({"architectures": ["PEagleDraftModel"]}), "head of the class PEagleDraftModel"),
        (plain_dflash(architectures=["DominoDraftModel"]), "head of the class DominoDraftModel"),
        (
            broken({"architectures": ["Eagle3DeepseekV3ForCausalLM"], "model_type": "deepseek_v3"}),
            "layers are of the type deepseek_v3",
        ),
        (
            with_tensors(broken(), {"midlayer.mlp.up_proj.weight_scale": torch.ones(1)}),
            "its weights hold midlayer.mlp.up_proj.weight_scale, which specviz would leave unused",
        ),
        (with_tensors(broken(), {"input_norm.weight": torch.zeros(96)}), "hold input_norm.weight"),
        (
            with_tensors(
                plain_dflash({"projector_type": "domino"}), {f"gru.{at}": torch.ones(1) for at in range(5)}
            ),
            "its weights hold gru.0, gru.1, gru.2 and 2 more",
        ),
        (
            with_tensors(broken(), {"fc.weight": torch.ones(32, 96, dtype=torch.int8)}),
            "its fc.weight is quantized",
        ),
        (plain_dflash({"projector_type": "dspark"}), 'sets projector_type to "dspark"'),
        (plain_dflash({"sample_from_anchor": True}), "sets sample_from_anchor to true"),
        (plain_dflash({"attention_value_scale": 0.6}), "sets attention_value_scale to 0.6"),
        (plain_dflash(layer_types=[SLIDING, FULL], **WINDOW_OFF), "sliding layers, but no sliding_window"),
        (plain_dflash({"use_swa": True}), "sliding layers, but no sliding_window"),
        (plain_dflash(layer_types=["linear_attention", FULL]), "layer of the type linear_attention"),
        (broken({"rope_scaling": {"rope_type": "spiral"}}), "rotary embedding is of the type spiral"),
        (broken({"rope_parameters": {"partial_rotary_factor": 0.5}}), "sets partial_rotary_factor to 0.5"),
        (broken({"eagle_config": {"use_last_layernorm": False}}), "sets use_last_layernorm to false"),
        (broken({"is_causal": False}), "sets is_causal to false"),
    ],
)
def test_a_head_that_cannot_run_is_refused_before_the_targets_weights_download(hub, tmp_path, head, message):
    hub.models["test/head"] = heads.save_head(tmp_path / "head", *head)
    with pytest.raises(SpecvizError, match=message):
        specviz.decode(settings("test/target", "test/head", prompt="w5"))
    assert not list(tmp_path.glob("hub-cache/*target/snapshots/*/*.safetensors"))


def test_a_mask_embedding_in_a_file_of_its_own_is_refused(target, tmp_path):
    head = heads.save_head(tmp_path / "head", *plain_dflash())
    torch.save(torch.ones(32), Path(head, "mask_embedding.pt"))
    with pytest.raises(SpecvizError, match=r"hold mask_embedding\.pt"):
        specviz.decode(settings(target, head))


def with_more_mtp(folder, kind, names):
    with_mtp(folder, kind)
    more = {name: torch.ones(1) for name in names}
    save_file(load_file(folder / "model.safetensors") | more, folder / "model.safetensors", {"format": "pt"})
    return str(folder)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("glm4_moe", "model.layers.2.self_attn.q_proj.weight_scale_inv"),
        ("glm4_moe", "model.layers.2.mlp.experts.0.up_proj.weight_scale"),
        ("qwen3_5_text", "mtp.fc.weight_scale"),
        ("qwen3_5_text", "mtp.gate.weight"),
    ],
)
def test_an_mtp_layer_with_a_leftover_tensor_is_refused(tmp_path, kind, name):
    with pytest.raises(SpecvizError, match=f"its weights hold {name}, which"):
        specviz.decode(settings(with_more_mtp(tmp_path, kind, [name]), "mtp"))


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("glm4_moe", ["model.layers.2.embed_tokens.weight", "model.layers.2.shared_head.head.weight"]),
        ("qwen3_5_text", ["mtp.layers.1.input_layernorm.weight"]),
    ],
)
def test_copies_of_the_targets_tables_and_later_mtp_layers_are_no_leftovers(tmp_path, drafted, kind, names):
    bare, _ = with_mtp(tmp_path / "bare", kind)
    fuller = with_more_mtp(tmp_path / "fuller", kind, names)
    expected = drafted(bare, "mtp", stock=True)
    np.testing.assert_allclose(drafted(fuller, "mtp", stock=True), expected, atol=1e-4)


def test_a_target_without_mtp_layers_is_refused(hub, tmp_path):
    with pytest.raises(SpecvizError, match="no multi-token-prediction layers: its config names none"):
        specviz.decode(settings("test/target", "mtp", prompt="w5"))
    assert not hub.weights_requested.is_set()
    with pytest.raises(SpecvizError, match="its weights hold none"):
        specviz.decode(
            settings(
                save(tmp_path / "t", tiny_model("glm4_moe", **MTP["glm4_moe"]), letter_tokenizer()), "mtp"
            )
        )


def test_a_head_is_not_taken_for_a_target(tmp_path):
    with pytest.raises(SpecvizError, match=r"is a draft head\. Give it as the draft"):
        specviz.decode(settings(heads.save_head(tmp_path / "head", *heads.eagle("plain")), "none"))
