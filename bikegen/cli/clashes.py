"""A parser that names what is wrong with a flag, where argparse would guess or stay vague."""

import argparse
import difflib
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

_PLACES = ("FILE", "DIR", "ADDRESS")
"""An empty one is most likely a shell's unset variable, and must not pass for the default."""


class _StoreOnce(argparse.Action):
    """argparse would quietly keep the last of two values."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        if values == "" and self.metavar in _PLACES:
            _refuse(parser, f"{option_string or self.metavar} is empty: give it a value")
        first = vars(namespace).setdefault("_given", {}).setdefault(self.dest, values)
        if first is not values and first != values:  # NaN differs from itself
            _refuse(parser, f"{option_string} is given as both {first!r} and {values!r}: keep one")
        setattr(namespace, self.dest, values)


class CommandParser(argparse.ArgumentParser):
    """For one command."""

    commands: Mapping[str, "CommandParser"]
    """All of them by name, to be set once they exist."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self.register("action", None, _StoreOnce)

    def parse_known_args(
        self, args: Iterable[str] | None = None, namespace: Any = None
    ) -> tuple[Any, list[str]]:
        words = list(args or ())
        flags = words[: words.index("--")] if "--" in words else words
        # argparse would take the value of an unknown flag for SPEC, and complain of the wrong word.
        for flag in (word.partition("=")[0] for word in flags if word.startswith("--")):
            if flag not in self._option_string_actions and " " not in flag:
                _refuse(self, f"{flag} is not an option of this command: {self._advice(flag)}")
        parsed, extra = super().parse_known_args(words, namespace)
        if extra:
            _refuse(
                self,
                f"{extra[0]!r} is neither an option nor the value of one. Give one SPEC, write "
                "flags with two hyphens, and put a value with spaces in quotes",
            )
        return parsed, extra

    def _advice(self, flag: str) -> str:
        takers = [name for name, p in self.commands.items() if flag in p._option_string_actions]
        if takers:
            return f"it is for {', '.join(takers)}. Leave it out"
        close = difflib.get_close_matches(
            flag.lower(), self._option_string_actions, n=1, cutoff=0.75
        )
        return f"did you mean {close[0]}?" if close else f"see `{self.prog} --help`"


def _refuse(parser: argparse.ArgumentParser, message: str) -> NoReturn:
    """Without the usage, which would bury the message."""
    parser.exit(2, f"{parser.prog}: error: {message}\n")
