"""Messages that keep their parts, so that a form can say them in the words of its controls."""

from collections.abc import Mapping, Sequence
from typing import Self


class Term(str):
    """Words that only a programmer can act on: an argument's name, or a remedy that shows code.

    A glossary finds it by `key`, which by default is the text.
    """

    key: str

    def __new__(cls, text: str, key: str = "") -> Self:
        term = super().__new__(cls, text)
        term.key = key or text
        return term


class Message(str):
    """A cause in parts, and remedies to choose from, such as "add noise". Either may hold a `Term`."""

    cause: tuple[str, ...]
    remedies: tuple[str, ...]

    def __new__(cls, *cause: str, remedies: Sequence[str] = ()) -> Self:
        message = super().__new__(cls, _written(cause, remedies, {}))
        message.cause, message.remedies = cause, tuple(remedies)
        return message

    def __str__(self) -> Self:
        """Keeps the parts through `str(error)`, by which errors are passed on and noted in studies."""
        return self


def worded(error: Exception | str, glossary: Mapping[str, str]) -> str:
    """An error's message in the glossary's words. Only terms change, so whatever it quotes stays as it is.

    A remedy whose words are empty is left out.
    """
    message = str(error)
    return _written(message.cause, message.remedies, glossary) if isinstance(message, Message) else message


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


def _written(cause: Sequence[str], remedies: Sequence[str], glossary: Mapping[str, str]) -> str:
    def words_for(part: str) -> str:
        return glossary.get(part.key, part) if isinstance(part, Term) else part

    text = ""
    for part in cause:
        words, opens = words_for(part), not text or text.endswith(". ")
        text += _capitalised(words) if opens and words != part else words
    if choices := [words for remedy in remedies if (words := words_for(remedy))]:
        *others, last = choices
        text += f" {_capitalised(', '.join([*others, f'or {last}']) if others else last)}."
    return text


def _capitalised(words: str) -> str:
    """A capital η would be another symbol."""
    return words[:1].upper() + words[1:] if words[:1].isascii() else words
