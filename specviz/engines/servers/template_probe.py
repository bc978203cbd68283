"""A program that reads a chat template, and prints whether it thinks when it is not told: on, off or neither.

It runs apart from specviz, since a server's template could loop for ever or fill the memory.
"""

import re
import sys
from contextlib import suppress

from jinja2.sandbox import ImmutableSandboxedEnvironment

_MOST_BYTES = 2**29


def default_of(source: str) -> str:
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    # The three texts are only compared with each other, so what these write does not matter.
    environment.filters["tojson"] = lambda value, *_, **__: repr(value)
    environment.globals.update(strftime_now=str, bos_token="", eos_token="")
    # This tag is transformers' own. It marks the answers for training, and writes nothing.
    template = environment.from_string(re.sub(r"\{%-?\s*(end)?generation\s*-?%\}", "", source))

    def written(**switch: bool) -> str:
        messages = [{"role": "user", "content": "?"}]
        return template.render(messages=messages, add_generation_prompt=True, **switch)

    untold = written()
    on = written(enable_thinking=True, thinking=True)
    off = written(enable_thinking=False, thinking=False)
    if on == off or untold not in (on, off):
        return "neither"
    return "on" if untold == on else "off"


if __name__ == "__main__":
    if sys.platform != "win32":
        import resource

        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_AS, (_MOST_BYTES, _MOST_BYTES))
    sys.stdout.write(default_of(sys.stdin.buffer.read().decode()))
