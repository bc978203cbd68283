"""Finds the conversation in a record, in the shapes that datasets are published in.

A record that has none raises `ValueError`, with words that go on from "this record".
"""

import re
from dataclasses import dataclass
from typing import Any

from specviz.prompts.prompt import category_of, listed
from specviz.prompts.records import Fields, field_name, fields_of
from specviz.trace.settings import Message

EXAMPLE = '[{"role": "user", "content": "Hello"}]'
PLAIN_NAMES = ("instruction", "question")
"""Where a prompt is, in a record that has none of the `_WHOLE` fields."""
CONVERSATIONS = ("messages", "conversations", "conversation", "turns")
_WHOLE = (*CONVERSATIONS, "prompt")
_SEQUELS = ("input", "context")
_SYSTEM = ("system", "system_prompt")
_ROLES = {"human": "user", "developer": "system"} | dict.fromkeys(
    ("gpt", "chatgpt", "bing", "bard", "model"), "assistant"
)
_KNOWN_ROLES = {"user", "assistant", "system", "tool", "function", "function_call", "observation", "ipython"}


@dataclass(frozen=True, slots=True)
class Conversation:
    messages: list[Message]
    """Up to the user's last."""
    category: str
    request: bool
    """It was written to be sent whole, whatever its messages are."""


def wanted_fields(key: str | None) -> set[str]:
    if key:
        return {"category", field_name(key), field_name(key.partition(".")[0])}
    return {"category", "body", *_WHOLE, *PLAIN_NAMES, *_SEQUELS, *_SYSTEM}


def has_prompt(fields: Fields, key: str | None) -> bool:
    return _at(fields, key) is not None if key else bool(fields.keys() & {*_WHOLE, *PLAIN_NAMES})


def is_message(value: Any) -> bool:
    fields = fields_of(value)
    return bool(_role(fields) and fields.keys() & {"content", "value"}) and not has_prompt(fields, None)


def message_of(turn: Any, number: int) -> Message:
    fields = fields_of(turn)
    content = fields.get("content", fields.get("value"))
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    if not (_role(fields) and all(isinstance(text, str) for text in texts)):
        raise ValueError(f"message {number} needs a role, and content that is text, as in {EXAMPLE}")
    return Message(_role(fields), "\n".join(map(str, texts)))


def conversation_in(value: Any, key: str | None, notes: set[str]) -> Conversation:
    fields = fields_of(value) if isinstance(value, dict) or key else Fields([("prompt", value)])
    if twice := sorted(fields.repeated & wanted_fields(key)):
        raise ValueError(f"has “{twice[0]}” twice. Keep one")
    category = fields.get("category")
    if isinstance(category, dict | list):
        raise ValueError("has a “category” that is not a name. Give it one name")
    category = category_of("" if category is None else str(category))

    request = not key and isinstance(fields.get("body"), dict) and not has_prompt(fields, None)
    if not key:
        messages = _by_shape(_request(fields_of(fields["body"])) if request else fields, notes)
    elif (found := _at(fields, key)) is None:
        raise ValueError(f"has no “{key}”. {_its_fields(fields)}")
    else:
        messages = _messages(found, key)
    if any(
        re.search("[\ud800-\udfff]", text) for text in (category, *(m.role + m.content for m in messages))
    ):
        raise ValueError("holds half of a \\u surrogate pair. Mend or remove it")
    return Conversation(messages, category, request)


def _request(body: Fields) -> Fields:
    """Of a line of OpenAI's batch files. Its Responses API has names of its own."""
    if has_prompt(body, None) or "input" not in body:
        return body
    return Fields([("messages", body["input"]), ("system", body.get("instructions"))])


def _by_shape(fields: Fields, notes: set[str]) -> list[Message]:
    names = [name for name in _WHOLE if fields.get(name) is not None]
    names = names or [name for name in PLAIN_NAMES if fields.get(name) is not None][:1]
    names = names or [name for name in (*_WHOLE, *PLAIN_NAMES) if name in fields][:1]
    if not names:
        raise ValueError(f"has no “prompt”, “messages”, “turns” or the like. {_its_fields(fields)}")
    messages, *others = (_messages(fields[name], name) for name in names)
    # A dataset often repeats a conversation's first or last question under "prompt".
    if not set(messages).issuperset(message for other in others for message in other):
        raise ValueError(f"has different prompts in “{'” and “'.join(names)}”. Choose one with --prompt-key")
    if names[0] in ("prompt", *PLAIN_NAMES) and isinstance(fields[names[0]], str):
        messages = [Message("user", _whole_text(fields, names[0], notes))]
    system = [text for name in _SYSTEM if isinstance(text := fields.get(name), str) and text.strip()]
    return [Message("system", system[0]), *messages] if system and messages[0].role != "system" else messages


def _whole_text(fields: Fields, name: str, notes: set[str]) -> str:
    """Alpaca and Dolly keep what an instruction is about in a second field."""
    parts = [fields[name]]
    for sequel in (*_SEQUELS, *["question"] * (name == "instruction")):
        value = fields.get(sequel)
        if isinstance(value, dict | list):
            notes.add(f"“{sequel}” is not text, so it is left out of the prompts.")
        # A field called "prompt" may have been made from the others.
        elif value is not None and str(value).strip() and not (name == "prompt" and str(value) in parts[0]):
            parts.append(str(value))
    return "\n\n".join(parts)


def _messages(value: Any, name: str) -> list[Message]:
    """From a text, a list of the user's turns, or a list of messages."""
    turns = value if isinstance(value, list) else [value]
    turns = [{"role": "user", "content": turn} if isinstance(turn, str) else turn for turn in turns]
    roles = [_role(fields_of(turn)) for turn in turns]
    if odd := [role for role in roles if role and role not in _KNOWN_ROLES]:
        raise ValueError(f"has a message from {listed(odd[:1])}. Make it “user”, “assistant” or “system”")
    asked = [number for number, role in enumerate(roles, 1) if role == "user"]
    try:
        messages = [message_of(turn, n) for n, turn in enumerate(turns[: max(asked, default=0)], 1)]
    except ValueError as error:
        raise ValueError(f"cannot be asked: {error}") from None
    while messages and not (messages[-1].role == "user" and messages[-1].content.strip()):
        messages.pop()
    if not messages:
        raise ValueError(f"has no text from the user in “{name}”. Fill it in, or remove it")
    return messages


def _role(fields: Fields) -> str:
    role = fields.get("role", fields.get("from"))
    return _ROLES.get(field_name(role), field_name(role)) if isinstance(role, str) else ""


def _at(fields: Fields, key: str) -> Any:
    """A field; or a path through fields and lists, such as "data.0.text"."""
    if field_name(key) in fields:
        return fields[field_name(key)]
    value: Any = fields
    for step in key.split("."):
        if isinstance(value, list):
            value = Fields((str(index), item) for index, item in enumerate(value))
        value = fields_of(value).get(field_name(step))
    return value


def _its_fields(fields: Fields) -> str:
    return f"Name one of its fields with --prompt-key: {listed(fields)}" if fields else "It has no fields"
