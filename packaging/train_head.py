"""Trains a small EAGLE-3 head for SmolLM2-135M-Instruct on that model's own answers. It is a demonstration.

python packaging/train_head.py FOLDER [MINUTES]     half of the time (50 minutes by default) goes on writing
"""

import itertools
import math
import random
import sys
import time
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache, LlamaConfig
from transformers.models.llama.modeling_llama import LlamaDecoderLayer

TARGET = "HuggingFaceTB/SmolLM2-135M-Instruct"
VOCABULARY = 4096
ANSWER_TOKENS = 80
PROMPTS_AT_ONCE = 96
STEPS_AHEAD = 2
EXAMPLES_IN_A_BATCH = 6
PEAK_RATE = 1.5e-3
WARM_UP_STEPS = 30
# None of these is among the bundled prompts, on which the head is judged.
TOPICS = """volcanoes, bread, chess, the moon, electric cars, sleep, bees, ancient Rome, jazz, rivers,
vaccines, libraries, inflation, trains, coral reefs, memory, recycling, deserts, democracy, coffee, bridges,
gravity, football, painting, the internet, forests, exercise, farming, batteries, whales, maps, friendship,
earthquakes, saving money, databases, learning a language, the weather, photography, sound, the heart"""
ASKS = """Explain {} to a child.|Write a short story about {}.|What should I know about {}?|Why does {}
matter?|Give three facts about {}.|Write a short email to a friend about {}.|Summarise what is known about
{}.|How does {} work?|Describe the history of {}.|What are the pros and cons of {}?|Give me advice on
{}.|Write a paragraph that compares {} with something else.|Make up a sum about {}, and solve it step by
step."""
JOBS = """reverses a string, sorts a list, counts words, finds the largest number, checks a palindrome,
reads a file, merges two lists, computes a factorial, removes duplicates, sums a list, counts vowels, finds
an average"""

Example = tuple[Tensor, Tensor]
"""Ids [length + 1], and the target's states [length, 4, size]: the head's three, then the last."""


def prompts() -> list[str]:
    def parts(text: str, mark: str) -> list[str]:
        return [" ".join(part.split()) for part in text.split(mark)]

    asked = [ask.format(topic) for ask in parts(ASKS, "|") for topic in parts(TOPICS, ",")]
    return asked + [f"Write a Python function that {job}." for job in parts(JOBS, ",")] * 6


@torch.no_grad()
def written(model: Any, seconds: float) -> list[Example]:
    tokenizer: Any = AutoTokenizer.from_pretrained(TARGET, padding_side="left")
    layers = model.config.num_hidden_layers
    examples = []
    ends = time.monotonic() + seconds
    while time.monotonic() < ends:
        chats = [
            [{"role": "user", "content": prompt}] for prompt in random.sample(prompts(), PROMPTS_AT_ONCE)
        ]
        given = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        options = {"do_sample": True, "temperature": 0.6, "top_k": 20, "max_new_tokens": ANSWER_TOKENS}
        output = model.generate(**given, **options, output_hidden_states=True, return_dict_in_generate=True)
        steps = [
            torch.stack([each[at] for at in (2, layers // 2, layers - 3, -1)], 2)
            for each in output.hidden_states
        ]
        for ids, states, mask in zip(
            output.sequences, torch.cat(steps, 1), given["attention_mask"], strict=True
        ):
            start = int((mask == 0).sum())
            answer = ids[len(mask) :].tolist()
            end = len(mask) + [*answer[:-1], tokenizer.eos_token_id].index(tokenizer.eos_token_id)
            examples.append((ids[start : end + 1], states[start:end].clone()))
        print(f"Wrote {sum(len(states) for _, states in examples):,} tokens", flush=True)
    return examples


class Head(nn.Module):
    def __init__(self, model: Any, kept: Tensor) -> None:
        super().__init__()
        config = model.config
        size = config.hidden_size
        norm = type(model.model.norm)
        self.fc = nn.Linear(3 * size, size, bias=False)
        self.midlayer: Any = LlamaDecoderLayer(config, 0)
        self.midlayer.hidden_norm = norm(size, config.rms_norm_eps)
        self.norm = norm(size, config.rms_norm_eps)
        for name in ("q_proj", "k_proj", "v_proj"):
            outputs = getattr(self.midlayer.self_attn, name).out_features
            setattr(self.midlayer.self_attn, name, nn.Linear(2 * size, outputs, bias=False))
        self.lm_head = nn.Linear(size, len(kept), bias=False)
        self.lm_head.weight.data.copy_(model.lm_head.weight[kept])

    def forward(self, embedded: Tensor, state: Tensor, **attending: Any) -> Tensor:
        layer = self.midlayer
        both = torch.cat([layer.input_layernorm(embedded), layer.hidden_norm(state)], -1)
        state = state + layer.self_attn(both, **attending)[0]
        following: Tensor = state + layer.mlp(layer.post_attention_layernorm(state))
        return following


def loss(model: Any, head: Head, kept: Tensor, scale: Tensor, batch: list[Example], start: int) -> Tensor:
    """Each step ahead reads the head's own state from the step before, as it will when it drafts."""
    ids, states = (
        nn.utils.rnn.pad_sequence(list(part), batch_first=True) for part in zip(*batch, strict=True)
    )
    count = states.shape[1] - STEPS_AHEAD
    lengths = torch.tensor([len(each) for _, each in batch])[:, None]
    state = head.fc((states[:, :count, :3] * scale).flatten(2))
    cache = DynamicCache()
    places = torch.arange(count)
    total = torch.zeros(())
    seen = [places[:, None] >= places]
    for step in range(1, STEPS_AHEAD + 1):
        embedded = model.model.embed_tokens(ids[:, step : step + count])
        rotation = model.model.rotary_emb(embedded, (places + step)[None])
        state = head(
            embedded,
            state,
            position_embeddings=rotation,
            attention_mask=torch.cat(seen, 1)[None, None],
            cache=cache,
        )
        seen.append(places[:, None] == places)
        counted = (places + step < lengths) & (places + step >= start)
        wanted = (states[:, step : step + count, 3][counted] @ model.lm_head.weight[kept].T).float()
        logits = head.lm_head(head.norm(state[counted])).float()
        total = total + nn.functional.cross_entropy(logits, (wanted / 0.7).softmax(-1)) / step
    return total


def main(folder: Path, minutes: float) -> None:
    random.seed(0)
    torch.manual_seed(0)
    dtype = torch.bfloat16 if torch.ops.mkldnn._is_mkldnn_bf16_supported() else torch.float32
    model: Any = AutoModelForCausalLM.from_pretrained(TARGET, dtype=dtype).requires_grad_(False)
    seconds_for_each_half = 60 * minutes / 2
    examples = written(model, seconds_for_each_half)
    counts = torch.bincount(torch.cat([ids for ids, _ in examples]), minlength=model.config.vocab_size)
    kept = counts.argsort(descending=True, stable=True)[:VOCABULARY].sort().values
    # Every prompt begins with the template's system message, which there is no need to learn.
    start = int((examples[0][0][:30] == examples[1][0][:30]).cumprod(0).sum())
    # Some of the states' features are a hundred times the rest. This is folded into `fc` at the end.
    sample = torch.cat([states[start:, :3] for _, states in examples[:200]]).float()
    scale = 1 / sample.square().mean(0).sqrt().clamp(min=1e-3)

    head = Head(model, kept)
    optimiser = torch.optim.AdamW(head.parameters(), betas=(0.9, 0.95), weight_decay=0.1, fused=True)
    began = time.monotonic()
    for number in itertools.count():
        done = (time.monotonic() - began) / seconds_for_each_half
        if done >= 1:
            break
        warm_up = number / WARM_UP_STEPS
        decay = (1 + math.cos(math.pi * done)) / 2
        optimiser.param_groups[0]["lr"] = PEAK_RATE * min(warm_up, decay)
        with torch.autocast("cpu", enabled=dtype == torch.bfloat16):
            error = loss(model, head, kept, scale, random.sample(examples, EXAMPLES_IN_A_BATCH), start)
        error.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(head.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()
        if number % 100 == 0:
            print(f"Step {number}, {done:.0%}: loss {error.item():.2f}", flush=True)

    head.fc.weight.data *= scale.flatten()
    changes = {
        "architectures": ["LlamaForCausalLMEagle3"],
        "num_hidden_layers": 1,
        "draft_vocab_size": VOCABULARY,
    }
    LlamaConfig.from_dict(model.config.to_dict() | changes).save_pretrained(folder)
    weights = {name: tensor.bfloat16() for name, tensor in head.state_dict().items()}
    save_file(weights | {"d2t": kept - torch.arange(VOCABULARY)}, folder / "model.safetensors")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]) if len(sys.argv) > 2 else 50)
