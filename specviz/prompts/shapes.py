"""Finds the conversation in a record, in any of the shapes that datasets use, and makes prompts of it.

A record that has no conversation raises `ValueError`, with words that go on from "this record".
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from specviz.prompts.prompt import Prompt, category_of, listed
from specviz.prompts.records import Fields, field_name, fields_of
from specviz.trace.settings import Message

EXAMPLE = '[{"role": "user", "content": "Hello"}]'
PLAIN_NAMES = ("instruction", "question")
"""These fields hold the prompt in a record that has none of the `_MAIN_NAMES`."""
CONVERSATIONS = ("messages", "conversations", "conversation", "turns")
_MAIN_NAMES = (*CONVERSATIONS, "prompt")
_INPUT_NAMES = ("input", "context")
_SYSTEM_NAMES = ("system", "system_prompt")
_ROLES = {
    "human": "user",
    "developer": "system",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "bing": "assistant",
    "bard": "assistant",
    "model": "assistant",
}
_KNOWN_ROLES = {"user", "assistant", "system", "tool", "function", "function_call", "observation", "ipython"}
_HALF_A_PAIR = re.compile("[\ud800-\udfff]")
_ONLY_FIRST = (
    "Only the first turn is used where the file has no answers between the user's turns. "
    "With --all-turns, the later ones follow the target's own answers."
)
_OWN_ANSWERS = "Where the file has no answer to a turn, the next turn follows the target's own answer."


@dataclass(frozen=True, slots=True)
class Conversation:
    messages: list[Message]
    """The messages up to the user's last one."""
    category: str
    is_request: bool
    """Whether it is a request to an API, and so is meant to be sent whole."""


def wanted_fields(key: str | None) -> set[str]:
    if key:
        return {"category", field_name(key), field_name(key.partition(".")[0])}
    return {"category", "body", *_MAIN_NAMES, *PLAIN_NAMES, *_INPUT_NAMES, *_SYSTEM_NAMES}


def has_prompt(fields: Fields, key: str | None) -> bool:
    if key:
        return _value_at(fields, key) is not None
    return any(name in fields for name in (*_MAIN_NAMES, *PLAIN_NAMES))


def is_message(value: Any) -> bool:
    fields = fields_of(value)
    has_content = "content" in fields or "value" in fields
    return has_content and bool(_role(fields)) and not has_prompt(fields, None)


def message_of(turn: Any, number: int) -> Message:
    fields = fields_of(turn)
    content = fields.get("content", fields.get("value"))
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    if not (_role(fields) and all(isinstance(text, str) for text in texts)):
        raise ValueError(f"message {number} needs a role, and content that is text, as in {EXAMPLE}")
    return Message(_role(fields), "\n".join(map(str, texts)))


def conversation_in(value: Any, key: str | None, notes: set[str]) -> Conversation:
    """`key` names the field that holds the prompt. Anything that the user should know goes in `notes`."""
    fields = fields_of(value) if isinstance(value, dict) or key else Fields([("prompt", value)])
    if twice := sorted(fields.repeated & wanted_fields(key)):
        raise ValueError(f"has “{twice[0]}” twice. Keep one")
    category = fields.get("category")
    if isinstance(category, dict | list):
        raise ValueError("has a “category” that is not a name. Give it one name")
    category = category_of("" if category is None else str(category))

    is_request = not key and isinstance(fields.get("body"), dict) and not has_prompt(fields, None)
    if key:
        found = _value_at(fields, key)
        if found is None:
            raise ValueError(f"has no “{key}”. {_advice_on_fields(fields)}")
        messages = _messages(found, key)
    elif is_request:
        messages = _by_shape(_request_fields(fields_of(fields["body"])), notes)
    else:
        messages = _by_shape(fields, notes)
    texts = [category, *(message.role + message.content for message in messages)]
    if any(map(_HALF_A_PAIR.search, texts)):
        raise ValueError("holds half of a \\u surrogate pair. Mend or remove it")
    return Conversation(messages, category, is_request)


def prompts_of(
    conversation: Conversation, line: int | None, all_turns: bool, notes: set[str]
) -> Iterator[Prompt]:
    """Yields a prompt for the user's last turn, or for each of the user's turns."""
    system_texts = [message.content for message in conversation.messages if message.role == "system"]
    system = "\n\n".join(system_texts).strip() or None
    messages = [message for message in conversation.messages if message.role != "system"]
    turns = [at for at, message in enumerate(messages) if message.role == "user" and message.content.strip()]
    if not all_turns:
        has_answers = any(message.role != "user" for message in messages[turns[0] :])
        if len(turns) > 1 and not (has_answers or conversation.is_request):
            notes.add(_ONLY_FIRST)
            turns = turns[:1]
        else:
            turns = turns[-1:]
    previous = None
    for at in turns:
        # With no answer in the file between two turns, the second follows the target's own.
        follows = previous == at - 1
        if follows:
            notes.add(_OWN_ANSWERS)
        earlier = () if follows else tuple(messages[:at])
        yield Prompt(messages[at].content, conversation.category, line, system, earlier, follows)
        previous = at


def _request_fields(body: Fields) -> Fields:
    """Reads the body of a line in OpenAI's batch files. The Responses API has field names of its own."""
    if has_prompt(body, None) or "input" not in body:
        return body
    return Fields([("messages", body["input"]), ("system", body.get("instructions"))])


def _by_shape(fields: Fields, notes: set[str]) -> list[Message]:
    """Finds the messages in a record by the usual names of its fields."""
    names = _prompt_fields(fields)
    name = names[0]
    messages, *others = (_messages(fields[each], each) for each in names)
    # A dataset often repeats a conversation's first or last question under "prompt".
    if not set(messages).issuperset(message for other in others for message in other):
        raise ValueError(f"has different prompts in “{'” and “'.join(names)}”. Choose one with --prompt-key")
    if name not in CONVERSATIONS and isinstance(fields[name], str):
        messages = [Message("user", _with_inputs(fields, name, notes))]
    if messages[0].role != "system":
        for system_name in _SYSTEM_NAMES:
            system = fields.get(system_name)
            if isinstance(system, str) and system.strip():
                return [Message("system", system), *messages]
    return messages


def _prompt_fields(fields: Fields) -> list[str]:
    """Returns the names of the fields that hold the prompt, the best first."""
    if filled := [name for name in _MAIN_NAMES if fields.get(name) is not None]:
        return filled
    for name in PLAIN_NAMES:
        if fields.get(name) is not None:
            return [name]
    # A field that is null is named too, so that the error says to fill it in.
    for name in (*_MAIN_NAMES, *PLAIN_NAMES):
        if name in fields:
            return [name]
    raise ValueError(f"has no “prompt”, “messages”, “turns” or the like. {_advice_on_fields(fields)}")


def _with_inputs(fields: Fields, name: str, notes: set[str]) -> str:
    """Adds to an instruction the text that it is about, which Alpaca and Dolly keep in a second field."""
    instruction = fields[name]
    parts = [instruction]
    input_names = (*_INPUT_NAMES, "question") if name == "instruction" else _INPUT_NAMES
    for input_name in input_names:
        value = fields.get(input_name)
        if isinstance(value, dict | list):
            notes.add(f"“{input_name}” is not text, so it is left out of the prompts.")
            continue
        text = "" if value is None else str(value)
        # A field called "prompt" may have been made from the others.
        is_included = name == "prompt" and text in instruction
        if text.strip() and not is_included:
            parts.append(text)
    return "\n\n".join(parts)


def _messages(value: Any, name: str) -> list[Message]:
    """Reads a text, a list of the user's turns, or a list of messages, up to the user's last text."""
    turns = value if isinstance(value, list) else [value]
    turns = [{"role": "user", "content": turn} if isinstance(turn, str) else turn for turn in turns]
    up_to_last_user = 0
    for number, turn in enumerate(turns, 1):
        role = _role(fields_of(turn))
        if role and role not in _KNOWN_ROLES:
            raise ValueError(f"has a message from {listed([role])}. Make it “user”, “assistant” or “system”")
        if role == "user":
            up_to_last_user = number
    try:
        messages = [message_of(turn, number) for number, turn in enumerate(turns[:up_to_last_user], 1)]
    except ValueError as error:
        raise ValueError(f"cannot be asked: {error}") from None
    while messages and not (messages[-1].role == "user" and messages[-1].content.strip()):
        messages.pop()
    if not messages:
        raise ValueError(f"has no text from the user in “{name}”. Fill it in, or remove it")
    return messages


def _role(fields: Fields) -> str:
    role = fields.get("role", fields.get("from"))
    if not isinstance(role, str):
        return ""
    name = field_name(role)
    return _ROLES.get(name, name)


def _value_at(fields: Fields, key: str) -> Any:
    """Looks up a field, or a path through fields and lists, such as "data.0.text"."""
    if field_name(key) in fields:
        return fields[field_name(key)]
    value: Any = fields
    for step in key.split("."):
        if isinstance(value, list):
            value = Fields((str(index), item) for index, item in enumerate(value))
        value = fields_of(value).get(field_name(step))
    return value


def _advice_on_fields(fields: Fields) -> str:
    return f"Name one of its fields with --prompt-key: {listed(fields)}" if fields else "It has no fields"
