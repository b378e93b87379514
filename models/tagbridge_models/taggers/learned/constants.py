"""The constants of `learned`. scripts/fit_learned.py compares other values on training data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    word_variance: float = 3.0
    """How far answers may move a word on all pictures, as a variance of log-odds."""
    look_variance: float = 7.0
    """How far they may move it on pictures that look like the answered ones."""
    habit_variance: float = 50.0
    """How much of one-sided answers is put down to the reviewer."""
    answered_bar: float = -0.4
    """The log-odds from which a word with many answers is given. An untaught word's bar is 0."""
    listed_bar: float = -0.7
    """The same for a word in many lists. F1 is best with a bar of about a third."""
    restored: float = 0.8
    """How much of its zero-shot frequency a word keeps if the lists are very incomplete."""
    rarity: float = 0.3
    """Under a limit, tags compete by confidence over the word's frequency to this power."""
    unused_term: float = -1.5
    """Under a limit, the most that the collection's own terms lose for being in no list."""
