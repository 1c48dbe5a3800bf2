"""The exception for invalid user input, and its collection and display."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NoReturn


class InputError(Exception):
    """Invalid user input. It is displayed without a traceback, one message per line."""

    def __init__(self, *messages: str) -> None:
        super().__init__("\n".join(messages))
        self.errors = messages


@contextmanager
def collect_errors(errors: list[str]) -> Iterator[None]:
    """Catch an `InputError` and append its messages to `errors`, to report them together."""
    try:
        yield
    except InputError as error:
        errors += error.errors


def exit_with_errors(errors: Iterable[str]) -> NoReturn:
    sys.exit("Nothing was run. Please fix:\n" + "\n".join(f"  {error}" for error in errors))
