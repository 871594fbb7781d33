"""Messages that keep their parts, so that a form can say them in the words of its controls."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

# By a term's key, its words, or a function from its values to them.
Glossary = Mapping[str, str | Callable[..., str]]
ROWS = "row numbers"


class Term(str):
    """Words that only a programmer can act on: an argument's name, a row's index, or code.

    A glossary finds it by `key`, which by default is the text.
    """

    key: str
    values: tuple[Any, ...]

    def __new__(cls, text: str, key: str = "", *values: Any) -> Self:
        term = super().__new__(cls, text)
        term.key, term.values = key or text, values
        return term


class Message(str):
    """A cause in parts, and remedies to choose from, such as "add noise". Each may be a term or a message.

    `+` keeps the parts, and an f-string does not.
    """

    cause: tuple[str, ...]
    remedies: tuple[str, ...]

    def __new__(cls, *cause: str, remedies: Sequence[str] = ()) -> Self:
        choices = ", ".join([*remedies[:-1], f"or {remedies[-1]}"] if len(remedies) > 1 else remedies)
        sentences = "".join(cause), choices and f"{_capitalised(choices)}."
        message = super().__new__(cls, " ".join(filter(None, sentences)))
        message.cause, message.remedies = cause, tuple(remedies)
        return message

    def __str__(self) -> Self:
        """Keeps the parts through `str(error)`, by which errors are passed on and noted in studies."""
        return self

    def __add__(self, after: str) -> "Message":
        return Message(self, after)

    def __radd__(self, before: str) -> "Message":
        return Message(before, self)


def plain(text: str) -> str:
    """For whatever users are handed. Strict serialisers, such as YAML's, refuse a subclass of str."""
    return str.__str__(text)


def marked(text: str) -> Message:
    """What stands between backticks is a term. So `text` must quote nothing that a user wrote."""
    return Message(*(Term(part) if place % 2 else part for place, part in enumerate(text.split("`")) if part))


def rows_named(noun: str, *rows: int) -> Term:
    """As in "Rows 4 and 5". They count from 0, so a lab that read a file gives its lines in their place."""
    return Term(f"{noun} {' and '.join(map(str, rows))}", ROWS, *rows)


def worded(said: Exception | str, glossary: Glossary) -> str:
    """A message in the glossary's words. Only terms change, so whatever it quotes stays as it is.

    A remedy whose words are empty is left out.
    """
    if isinstance(said, Term):
        words = glossary.get(said.key, said)
        return words if isinstance(words, str) else words(*said.values)
    if not isinstance(message := str(said), Message):
        return message
    cause: list[str] = []
    for part in message.cause:
        words, opens = worded(part, glossary), not cause or cause[-1].endswith(". ")
        cause.append(_capitalised(words) if opens and isinstance(part, Term) and words != part else words)
    return Message(*cause, remedies=[words for one in message.remedies if (words := worded(one, glossary))])


def prefixed(error: Exception, *opening: str) -> Message:
    message = about("", str(error))
    return Message(*opening, *message.cause, remedies=message.remedies)


def about(argument: str, text: str) -> Message:
    """`text` as a message. Where it opens with the argument's name, as in "tol must be…", that is a term."""
    if isinstance(text, Message):
        return text
    if argument and text.startswith(f"{argument} "):
        return Message(Term(argument), text.removeprefix(argument))
    return Message(text)


def _capitalised(words: str) -> str:
    """A capital η would be another symbol."""
    return words[:1].upper() + words[1:] if words[:1].isascii() else words
