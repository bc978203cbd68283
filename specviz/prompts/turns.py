"""Which of a conversation's turns become prompts."""

from collections.abc import Iterator

from specviz.prompts.prompt import Prompt
from specviz.prompts.shapes import Conversation

_ONLY_FIRST = (
    "Only the first turn is used where the file has no answers between the user's turns. "
    "With --all-turns, the later ones follow the target's own answers."
)
_OWN_ANSWERS = "Where the file has no answer to a turn, the next turn follows the target's own answer."


def prompts_of(
    conversation: Conversation, line: int | None, all_turns: bool, notes: set[str]
) -> Iterator[Prompt]:
    system = "\n\n".join(m.content for m in conversation.messages if m.role == "system").strip() or None
    said = [message for message in conversation.messages if message.role != "system"]
    asked = [at for at, message in enumerate(said) if message.role == "user" and message.content.strip()]
    if not all_turns:
        answered = any(message.role != "user" for message in said[asked[0] :])
        if len(asked) > 1 and not (answered or conversation.request):
            notes.add(_ONLY_FIRST)
            del asked[1:]
        del asked[:-1]
    for before, at in zip([None, *asked], asked, strict=False):
        follows = before == at - 1
        if follows:
            notes.add(_OWN_ANSWERS)
        earlier = () if follows else tuple(said[:at])
        yield Prompt(said[at].content, conversation.category, line, system, earlier, follows)
