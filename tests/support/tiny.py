"""Tiny random transformers models, saved to folders as a user's would be."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

WORDS = ["<s>", "</s>", "<unk>", *(f"w{i}" for i in range(3, 64))]


def word_tokenizer(words=WORDS, *, adds_start=False, template=None):
    core = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, unk_token="<unk>"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    if adds_start:
        core.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    return PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", eos_token="</s>", chat_template=template
    )


def byte_tokenizer():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({char: i for i, char in enumerate(alphabet)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    return PreTrainedTokenizerFast(tokenizer_object=core)


def letter_tokenizer():
    """64 letters. transformers reads some families' tokenizers as byte-level BPE, whatever they say."""
    core = Tokenizer(models.BPE({chr(ord("0") + i): i for i in range(64)}, []))
    return PreTrainedTokenizerFast(tokenizer_object=core)


def tiny_model(kind="llama", *, seed=0, noise=0.0, width=64, context=128, eos=None, **extra):
    """With noise, an imperfect draft for the same model without it."""
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    if kind != "gpt2":
        sizes |= {"intermediate_size": 64, "num_key_value_heads": 2}
    config = AutoConfig.for_model(
        kind,
        vocab_size=width,
        max_position_embeddings=context,
        initializer_range=0.3,
        bos_token_id=0,
        eos_token_id=eos,
        pad_token_id=None,
        **sizes | extra,
    )
    torch.manual_seed(seed)
    model = AutoModelForCausalLM.from_config(config).eval()
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if parameter.ndim == 1:
                # Fresh norms are all ones and fresh biases all zeros, which would hide their loss.
                parameter += 0.1 * torch.randn_like(parameter) * ("bias" in name or "norm" in name)
        for parameter in model.parameters():
            parameter += noise * torch.randn_like(parameter)
    return model


def save(folder, model, tokenizer=None, **options):
    model.save_pretrained(folder, **options)
    (tokenizer or word_tokenizer()).save_pretrained(folder)
    return str(folder)


def generated(model, prompt_ids, count, **options):
    output = model.generate(torch.tensor([prompt_ids]), max_new_tokens=count, do_sample=False, **options)
    return output[0, len(prompt_ids) :].tolist()


def accepted_from_uncached(draft, prompt_ids, token_ids, k, limit):
    """Each round's accepted count under greedy decoding, from one uncached pass of the draft."""
    with torch.no_grad():
        logits = draft(torch.tensor([prompt_ids + token_ids]), use_cache=False).logits[0]
    guesses = logits[len(prompt_ids) - 1 : -1].argmax(-1).tolist()
    right = [guess == token for guess, token in zip(guesses, token_ids, strict=True)]
    counts, done = [], 0
    while done < len(token_ids):
        counts.append([*right[done : done + min(k, limit - done - 1)], False].index(False))
        done += counts[-1] + 1
    return counts


_WINDOW = {"sliding_window": 8}
_ALTERNATING = {"head_dim": 8, "layer_types": ["sliding_attention", "full_attention", "sliding_attention"]}
FAMILIES = {
    "gpt2": {},
    "gpt_neox": {},
    "opt": {"ffn_dim": 64, "word_embed_proj_dim": 32, "init_std": 0.3},
    "llama": {},
    "mistral": _WINDOW,
    "qwen2": {},
    "qwen3": {"head_dim": 8},
    "gemma2": _WINDOW | _ALTERNATING | {"tie_word_embeddings": False},
    "gemma3_text": _WINDOW | _ALTERNATING | {"tie_word_embeddings": False},
    "phi3": {},
    "mixtral": {"num_local_experts": 4},
    "lfm2": {"layer_types": ["conv", "full_attention", "conv"], "block_multiple_of": 8},
    "qwen3_5_text": {
        "layer_types": ["linear_attention", "full_attention", "linear_attention"],
        "head_dim": 8,
        "linear_key_head_dim": 8,
        "linear_value_head_dim": 8,
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 4,
    },
}
"""What each architecture needs to be tiny, with three layers."""


def family_model(kind, *, layers=3, **options):
    extra = dict(FAMILIES[kind])
    if "layer_types" in extra:
        extra["layer_types"] = extra["layer_types"][:layers]
    return tiny_model(kind, num_hidden_layers=layers, **extra | options)


def first_layers(kind, count):
    """`family_model(kind)` as a model that really has only `count` layers."""
    model = family_model(kind, layers=count)
    assert not model.load_state_dict(family_model(kind).state_dict(), strict=False).missing_keys
    return model
