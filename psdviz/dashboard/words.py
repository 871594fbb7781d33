"""The library's messages name its arguments. A lab's glossary has the words of its controls for them."""

import re
from collections.abc import Mapping

# What a message quotes is the user's own text, and after an article a name is an ordinary noun.
_KEPT = r"“[^”]*”|(?<!\w)'[^']*'|\b(?:[Tt]he|[Aa]) \w+"


def reworded(message: str, glossary: Mapping[str, str]) -> str:
    """`message` with each name or phrase of the glossary replaced, wherever it stands as whole words."""
    if not glossary:
        return message
    entries = "|".join(map(re.escape, sorted(glossary, key=len, reverse=True)))

    def replacement(match: re.Match[str]) -> str:
        if match["entry"] is None:
            return match[0]
        words, before = glossary[match["entry"]], message[: match.start()]
        opens = (not before or before.endswith(". ")) and words[:1].isascii()  # a capital η is another symbol
        return words[:1].upper() + words[1:] if opens else words

    return re.sub(rf"(?<![\w'])(?P<entry>{entries})(?![\w'])|{_KEPT}", replacement, message)
