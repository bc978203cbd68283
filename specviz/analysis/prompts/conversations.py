"""Conversations in JSON, as chat interfaces and datasets write them."""

import json
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from specviz.analysis.prompts.text import read_text
from specviz.errors import SpecvizError
from specviz.trace.settings import Message, Settings

_ROLES = {"human": "user", "gpt": "assistant", "model": "assistant", "developer": "system"}
_EXAMPLE = '[{"role": "user", "content": "Hello"}]'


def messages_of(turns: Any) -> list[Message]:
    """Raises `ValueError` with what is wrong."""
    if not isinstance(turns, list):
        raise ValueError(f"it must hold a list of messages, such as {_EXAMPLE}")
    messages = []
    for number, turn in enumerate(turns, 1):
        fields = {name.casefold(): value for name, value in turn.items()} if isinstance(turn, dict) else {}
        role, content = fields.get("role", fields.get("from")), fields.get("content", fields.get("value"))
        parts = content if isinstance(content, list) else [content]
        texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
        if not (isinstance(role, str) and all(isinstance(text, str) for text in texts)):
            raise ValueError(f"message {number} needs a role, and content that is text, as in {_EXAMPLE}")
        role = role.strip().casefold()
        messages.append(Message(_ROLES.get(role, role), "\n".join(map(str, texts))))
    return messages


def read_messages(path: Path) -> list[Message]:
    """A list of messages, a request that has one under `messages`, or a message on each line."""
    text = read_text(path).text
    try:
        try:
            content = json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            # The padding makes an error name the file's own line.
            content = [
                json.loads("\n" * at + line) for at, line in enumerate(text.split("\n")) if line.strip()
            ]
        if isinstance(content, dict):
            content = content.get("messages", content.get("conversations", [content]))
        return messages_of(content)
    except json.JSONDecodeError as error:
        raise SpecvizError(f"“{path.name}” is not valid JSON: {error}. Write it like {_EXAMPLE}.") from None
    except (ValueError, RecursionError) as error:
        raise SpecvizError(f"“{path.name}” is not a conversation: {error}.") from None


def with_messages(settings: Settings, path: Path) -> Settings:
    """If the settings have no prompt, the file's last message becomes that."""
    messages = read_messages(path)
    if settings.prompt:
        return replace(settings, messages=tuple(messages))
    if not messages or messages[-1].role != "user":
        raise SpecvizError(
            f"“{path.name}” does not end with a message from the user. Add one, or give a prompt."
        )
    return replace(settings, prompt=messages[-1].content, messages=tuple(messages[:-1]))
