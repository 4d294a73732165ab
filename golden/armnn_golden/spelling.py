"""Matches the words that people type to those that are known."""

import difflib
from collections.abc import Iterable
from typing import TypeVar

Word = TypeVar("Word", bound=str)


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that is most like this one, if any is."""
    spellings = {each.lower(): each for each in known}
    return next((spellings[each] for each in difflib.get_close_matches(word.lower(), spellings, n=1)), None)


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of an error message about an unknown word."""
    choices = list(dict.fromkeys(known))
    if meant := nearest(word, choices):
        return f"did you mean '{meant}'?"
    return f"choose from: {', '.join(choices) or '(none)'}"


def spell(word: str, known: Iterable[Word]) -> Word | None:
    """The known word that `word` is, in any letter case."""
    return next((each for each in known if each.lower() == word.strip().lower()), None)
