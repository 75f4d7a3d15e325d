"""Naming an argument in a message, so that each interface can spell it its own way."""

import re
from collections.abc import Collection

_ARGUMENT = re.compile(r"`(?P<name>\w+)=(?:'(?P<value>\w+)')?`")


def argument(name: str, value: str | None = None) -> str:
    """An argument as a Python caller writes it: `rows='true'`, or `test_size=` without a value."""
    return f"`{name}=`" if value is None else f"`{name}={value!r}`"


def as_flags(message: str, options: Collection[str]) -> str:
    """`message` with each `argument` that is among a command's `options` written as a flag: --rows true."""

    def flag(match: re.Match[str]) -> str:
        if match["name"] not in options:
            return match[0]
        name = "--" + match["name"].replace("_", "-")
        return f"{name} {match['value']}" if match["value"] else name

    return _ARGUMENT.sub(flag, message)
