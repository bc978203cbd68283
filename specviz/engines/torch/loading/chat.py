"""A conversation, written out by a model's chat template."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from specviz.errors import SpecvizError, first_line
from specviz.trace.settings import Message, Settings, conversation

_PROBE = "Quartz"
"""A word that no template holds, so that a message can be found in what the template writes."""


class ChatTemplate:
    def __init__(self, name: str, tokenizer: Any) -> None:
        self._name = name
        self._tokenizer = tokenizer

    def opening(self, settings: Settings) -> str:
        """Write out the conversation, up to where the answer begins."""
        try:
            return self._written(conversation(settings), settings.thinking)
        except Exception as error:
            advice = "Use a raw prompt."
            if settings.system is not None or settings.messages:
                advice = "Leave out the system prompt, or let user and assistant take turns."
            raise SpecvizError(
                f"The chat template of “{self._name}” failed: {first_line(error)}. {advice}"
            ) from error

    def warnings(self, settings: Settings) -> list[str]:
        """Return a warning for each of these settings that the template drops in silence."""
        found = []
        asking = Message("user", "?")
        with suppress(Exception):
            if settings.thinking is not None and not self._has_thinking_switch():
                found.append(
                    f"The chat template of {self._name} has no switch for thinking, so that is ignored."
                )
            for role in sorted({message.role for message in conversation(settings)} - {"user", "assistant"}):
                if _PROBE not in self._written([Message(role, _PROBE), asking]):
                    found.append(f"The chat template of {self._name} leaves out the {role} message.")
        return found

    def after_an_answer(self) -> str:
        """Return the text that follows an answer, or nothing if the template cannot write an answer."""
        with suppress(Exception):
            written = self._written([Message("user", "?"), Message("assistant", _PROBE)])
            return written.split(_PROBE)[1].lstrip()
        return ""

    def _has_thinking_switch(self) -> bool:
        question = [Message("user", "?")]
        return self._written(question, thinking=True) != self._written(question, thinking=False)

    @cached_property
    def _needs_parts(self) -> bool:
        """A processor's template may read only a list of parts, and drop a plain string in silence."""
        for parts in (False, True):
            with suppress(Exception):
                if _PROBE in self._applied([Message("user", _PROBE)], None, parts):
                    return parts
        return False

    def _written(self, messages: list[Message], thinking: bool | None = None) -> str:
        return self._applied(messages, thinking, self._needs_parts)

    def _applied(self, messages: list[Message], thinking: bool | None, parts: bool) -> str:
        turns = [
            {
                "role": each.role,
                "content": [{"type": "text", "text": each.content}] if parts else each.content,
            }
            for each in messages
        ]
        # Qwen and SmolLM read the first name; DeepSeek and Granite, the second.
        switch = {} if thinking is None else {"enable_thinking": thinking, "thinking": thinking}
        asking = messages[-1].role == "user"
        return str(
            self._tokenizer.apply_chat_template(turns, add_generation_prompt=asking, tokenize=False, **switch)
        )
