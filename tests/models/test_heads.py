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
from specviz.engine import Engine
from specviz.models.running.tuned import checks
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
        specviz.Session().run(settings(target, draft, rule="scripted", k=heads.K, **options))
        return np.array(rounds[: len(heads.ACCEPTED)])

    return logits


@pytest.mark.parametrize("variant", heads.EAGLE)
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
    lane = Engine(quiet=True).lane(replace(headed, tree="2,2,2"))
    run = lane.start()
    replay = Replay(run.header, run.events)
    for span in replay.rounds[:4]:
        nodes = [
            node for event in replay.events[span.start : span.end] for node in getattr(event, "nodes", ())
        ]
        text, setup = (
            [*heads.PROMPT, *(token.id for token in replay.tokens[: span.tokens_before])],
            lane.setup(),
        )
        setup.target.model.extend(text[:-1], 1)
        setup.draft.model.give(setup.target.model.take_states())
        for fed in (text, [nodes[1].token], [nodes[5].token]):
            logits = setup.draft.model.extend(fed, 1)[0]
        assert [node.token for node in nodes[12:]] == np.argsort(-logits)[:2].tolist()
    assert session.run(replace(headed, tree="auto:7")).text == replay.stopped.text


def test_a_what_if_that_changes_nothing_drafts_as_before(headed):
    lane = Engine(quiet=True).lane(headed)
    run = lane.start()
    original = Replay(run.header, run.events)
    fork = Fork(run.header, original.events[: original.rounds[3].start])
    again = start_fork(fork, lane.settings, lane.setup(), threading.Event())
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
    ],
)
def test_a_head_that_cannot_run_is_refused_before_the_targets_weights_download(hub, tmp_path, head, message):
    hub.models["test/head"] = heads.save_head(tmp_path / "head", *head)
    with pytest.raises(SpecvizError, match=message):
        specviz.decode(settings("test/target", "test/head", prompt="w5"))
    assert not list(tmp_path.glob("hub-cache/*target/snapshots/*/*.safetensors"))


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
