"""The parts that an answer beside the stage is made of."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Amount:
    """A bar, made of parts that each have a role and a length."""

    name: str
    value: str
    parts: tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Answer:
    question: str
    text: str
    amounts: tuple[Amount, ...] = ()
