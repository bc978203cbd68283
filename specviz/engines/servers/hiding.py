"""Finds a secret in what a server says, in the encodings that servers and gateways echo a request in."""

import base64
import re
from html.entities import html5


def spellings_of(secret: str) -> re.Pattern[str]:
    """Match the secret as it is, escaped for JSON, a URL or HTML, or in hexadecimal or base64."""
    data = secret.encode()
    forms = [secret, data.hex(), *_in_base64(data)]
    patterns = ["".join(map(_escapes_of, form)) for form in forms]
    # Ruling out most places by their first character makes a long text several times quicker to search.
    firsts = re.escape("".join(form[0] for form in forms) + "\\%&+-_")
    return re.compile(f"(?=[{firsts}])(?:{'|'.join(patterns)})", re.IGNORECASE)


def _in_base64(data: bytes) -> list[str]:
    """Base64 takes three bytes at a time, so what comes before the secret can shift it in three ways."""
    forms = []
    for shift in range(3):
        written = base64.b64encode(bytes(shift) + data).decode()
        # The characters at either end also depend on the neighbours. Each holds six bits.
        start = (8 * shift + 5) // 6
        stop = 8 * (shift + len(data)) // 6
        forms.append(written[start:stop])
    return [form for form in forms if len(form) >= 4]


def _escapes_of(character: str) -> str:
    code = ord(character)
    ways = [
        re.escape(character) if character.isalnum() else rf"\\{{0,7}}{re.escape(character)}",
        rf"\\{{1,4}}(?:u00|x){code:02x}",
        f"%(?:25)?{code:02x}",
        f"&#(?:0{{0,4}}{code}|x0{{0,4}}{code:x});",
    ]
    if not character.isalnum():
        ways += [f"&{name}" for name, value in html5.items() if value == character and name.endswith(";")]
    # A form writes a space as a plus, and base64 for URLs has two signs of its own.
    if other := {" ": "+", "+": "-", "/": "_"}.get(character):
        ways.append(re.escape(other))
    return f"(?:{'|'.join(ways)})"
