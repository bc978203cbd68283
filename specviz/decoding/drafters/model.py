"""A small model that shares the target's tokenizer."""

from specviz.decoding.drafters import flags
from specviz.decoding.drafters.base import Proposer
from specviz.decoding.drafters.flags import Flags
from specviz.decoding.drafters.growing import Growing
from specviz.decoding.drafters.kind import Kind
from specviz.decoding.setup import Checkpoint, Setup
from specviz.decoding.traits import Traits
from specviz.trace.drafting import Drafting
from specviz.trace.launch import as_argument

_LLAMA_CPP_SLACK = 128
"""How far apart llama.cpp lets two vocabularies' sizes be."""


class SmallModel(Kind):
    family = "model"
    drafting = Drafting(has_cache=True, runs_layers=True, small_model=True, cost_follows_size=True)
    scoring = "in one pass"

    @classmethod
    def claims(cls, draft: str, checkpoint: Checkpoint | None) -> bool:
        return True

    @property
    def source(self) -> str:
        return self.settings.draft

    def proposer(self, setup: Setup) -> Proposer:
        assert setup.draft
        return Growing(setup.draft.model, self.settings, setup)

    def llama_cpp(self, traits: Traits) -> Flags[list[str]] | str:
        if abs(traits.widths[0] - traits.widths[1]) > _LLAMA_CPP_SLACK:
            return _unequal(traits)
        if traits.renamed_tokens:
            return "refuses this pair: the tokenizers give some ids different names."
        return flags.llama_cpp_draft(self.settings, "draft-simple")

    def vllm(self, traits: Traits) -> Flags[dict[str, object]] | str:
        return _unequal(traits) or flags.vllm_draft(self.settings, method="draft_model", model=self.source)

    def transformers(self, traits: Traits) -> Flags[tuple[list[str], str]] | str:
        load = f"draft = {traits.classes[1]}.from_pretrained({self.source!r})"
        return _unequal(traits) or flags.assistant(self.settings, [load], "draft", "assistant_model=draft")

    def mlx(self, traits: Traits) -> Flags[list[str]] | str:
        if traits.hybrid:
            return "refuses this pair: it cannot trim the cache of recurrent or convolution layers."
        words = ["--draft-model", as_argument(self.source), "--num-draft-tokens", str(self.settings.k)]
        return Flags(words, flags.not_adaptive(self.settings))


def _unequal(traits: Traits) -> str:
    target, draft = traits.widths
    reason = f"refuses this pair: the target has {target:,} logits a position, and the draft {draft:,}."
    return flags.note_if(target != draft, reason)
