"""A transformers tokenizer, as decoding needs it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from transformers import AutoTokenizer
from transformers.convert_slow_tokenizer import bytes_to_unicode
from transformers.utils.hub import TRANSFORMERS_DYNAMIC_MODULE_NAME

from specviz.errors import SpecvizError, first_line
from specviz.models.finding import refusals
from specviz.models.finding.folders import read_json
from specviz.models.finding.hub import Source
from specviz.trace.labels import bytes_label, unknown_label

_BYTE_OF = {char: byte for byte, char in bytes_to_unicode().items()}  # type: ignore[no-untyped-call]

_PROBE = "Quartz"
_RESERVED = re.compile(r"<(?!0x)[^\s]{2,}>|\[[^\s]{2,}\]")


def came_with_a_model(kind: Any) -> bool:
    """Whether a class is a repository's own code, which transformers imports under this one package."""
    return str(kind.__module__).startswith(TRANSFORMERS_DYNAMIC_MODULE_NAME)


class Tokenizer:
    def __init__(self, source: Source) -> None:
        self.name, trusted = source.name, source.runs_code
        try:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(source.folder, trust_remote_code=trusted)
            # Without its vocabulary file, transformers builds a tokenizer of special tokens alone.
            if len(self._tokenizer) <= len(self._tokenizer.all_special_ids):
                raise ValueError("it has no vocabulary")
        except Exception as error:
            if not trusted and "auto_map" in read_json(source.folder / "tokenizer_config.json"):
                raise refusals.needs_code(source.name) from error
            raise SpecvizError(
                f"Cannot read the tokenizer of “{source.name}”: {first_line(error)}. "
                "Download the model again, or choose another."
            ) from error
        if came_with_a_model(type(self._tokenizer)) and not trusted:
            raise refusals.needs_code(source.name)
        # A model that also reads images may keep its template where only its processor looks.
        for file in ("chat_template.json", "processor_config.json"):
            if not self._tokenizer.chat_template:
                self._tokenizer.chat_template = read_json(source.folder / file).get("chat_template")

    @cached_property
    def _pieces(self) -> dict[int, str]:
        return {token: piece for piece, token in self._tokenizer.get_vocab().items()}

    @property
    def has_chat_template(self) -> bool:
        return bool(self._tokenizer.chat_template)

    @cached_property
    def turn_ends(self) -> frozenset[int]:
        """The tokenizer's end token, and the special token that its template puts after an answer."""
        ends = {self._tokenizer.eos_token_id}
        # A template that cannot write an answer can still write a prompt.
        with suppress(Exception):
            after = self._chat("?", _PROBE).split(_PROBE)[1].lstrip()
            added = self._tokenizer.added_tokens_decoder.items()
            ends |= {token for token, entry in added if entry.special and after.startswith(entry.content)}
        return frozenset(ends - {None})

    def _chat(self, *turns: str) -> str:
        def written(*contents: object) -> str:
            roles = zip(("user", "assistant"), contents, strict=False)
            messages = [{"role": role, "content": content} for role, content in roles]
            asking = len(messages) == 1
            text = self._tokenizer.apply_chat_template(messages, add_generation_prompt=asking, tokenize=False)
            return str(text)

        # A processor's template may read only a list of parts, and drop a plain string in silence.
        try:
            takes_strings = _PROBE in written(_PROBE)
        except Exception:
            takes_strings = False
        if not takes_strings:
            with suppress(Exception):
                if _PROBE in written([{"type": "text", "text": _PROBE}]):
                    return written(*([{"type": "text", "text": turn}] for turn in turns))
        return written(*turns)

    def encode(self, prompt: str, *, chat: bool) -> list[int]:
        if chat:
            try:
                prompt = self._chat(prompt)
            except Exception as error:
                raise SpecvizError(
                    f"The chat template of “{self.name}” failed: {first_line(error)}. Use a raw prompt."
                ) from error
        try:
            # A template writes its own start token, so the tokenizer must not add a second.
            tokens: list[int] = self._tokenizer.encode(prompt, add_special_tokens=not chat)
        except Exception as error:
            raise SpecvizError(f"Cannot tokenize the prompt: {first_line(error)}. Reword it.") from error
        if not tokens:
            raise SpecvizError("The prompt is empty once tokenized. Type some other text.")
        return tokens

    def encode_after(self, tokens: Sequence[int], text: str) -> list[int]:
        def ids(spelt: str) -> list[int]:
            return list(self._tokenizer.encode(spelt, add_special_tokens=False))

        # Some tokenizers put a space before whatever they are given, so give the text a neighbour too.
        last, ways = list(tokens[-1:]), [ids(text)]
        for lead in ("\n", "a"):
            ways.append(ids(lead + text)[len(ids(lead)) :])
        wanted = self._decode(last) + text
        way = next((way for way in ways if self._decode(last + way) == wanted), ways[0])
        if not way:
            raise SpecvizError("The guess is empty once tokenized. Type some other text.")
        return way

    def decode(self, tokens: Sequence[int]) -> str:
        return self._decode([token for token in tokens if token in self._pieces], skip_special=True)

    def label(self, token: int) -> str:
        piece = self._pieces.get(token)
        if piece is None:
            return unknown_label(token)
        alone = self._decode([token])
        if "\ufffd" in alone:
            if byte := re.fullmatch(r"<0x([0-9A-Fa-f]{2})>", piece):
                return bytes_label(bytes.fromhex(byte[1]))
            if all(char in _BYTE_OF for char in piece):
                return bytes_label(bytes(_BYTE_OF[char] for char in piece))
        # Many tokenizers drop the first token's leading space. The second of two copies keeps it.
        twice = self._decode([token, token])
        return (twice.removeprefix(alone) if twice != alone else alone) or piece

    def check_matches(self, draft: "Tokenizer") -> str | None:
        """Refuse a draft that means other text by an id. Returns a warning if only reserved tokens differ.

        Extra ids on either side do no harm.
        """
        ours, theirs = self._pieces, draft._pieces
        differing = [token for token in sorted(ours) if theirs.get(token, ours[token]) != ours[token]]

        def spelt(token: int) -> str:
            return f"id {token} is {ours[token]!r} to {self.name} but {theirs[token]!r} to {draft.name}"

        for token in differing:
            if not (self._is_reserved(token) and draft._is_reserved(token)):
                raise SpecvizError(
                    f"The tokenizers differ: {spelt(token)}. Choose a draft from the target's family."
                )
        if not differing:
            return None
        return (
            f"The tokenizers differ only in the names of reserved tokens ({len(differing)} in all; "
            f"{spelt(differing[0])}). That can cost acceptance, but cannot change the text."
        )

    def _is_reserved(self, token: int) -> bool:
        return token in self._added or bool(_RESERVED.fullmatch(self._pieces[token]))

    @cached_property
    def _added(self) -> frozenset[int]:
        return frozenset(getattr(self._tokenizer, "added_tokens_decoder", ()))

    def _decode(self, tokens: list[int], *, skip_special: bool = False) -> str:
        return str(
            self._tokenizer.decode(
                tokens, skip_special_tokens=skip_special, clean_up_tokenization_spaces=False
            )
        )
