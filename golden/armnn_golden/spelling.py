"""Matches the words that people type to those that are known."""

import difflib
from collections.abc import Iterable
from typing import TypeVar

Word = TypeVar("Word", bound=str)


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of an error message about an unknown word."""
    spellings = {each.lower(): each for each in known}
    if nearest := difflib.get_close_matches(word.lower(), spellings, n=1):
        return f"did you mean '{spellings[nearest[0]]}'?"
    return f"choose from: {', '.join(spellings.values()) or '(none)'}"


def spell(word: str, known: Iterable[Word]) -> Word | None:
    """The known word that `word` is, in any letter case."""
    return next((each for each in known if each.lower() == word.strip().lower()), None)
