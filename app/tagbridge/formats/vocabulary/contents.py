"""What a vocabulary file says."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tagbridge_models.terms import Term

LONGEST_NOTE = 2_000
"""The most characters in a term's description or URI."""

_EXAMPLES = 10


@dataclass
class VocabularyFile:
    terms: list[Term] = field(default_factory=list)
    blocked: list[str] | None = None
    """None if the file's format has no place for blocked words. The same goes for `strict`."""
    strict: bool | None = None
    warnings: list[str] = field(default_factory=list)
    """The parts of the file that were left out or changed, with the reason."""

    def warn(self, problem: str, cases: Iterable[object]) -> None:
        """Add one warning for all the cases of a problem, if there are any."""
        if listed := listing(cases):
            self.warnings.append(f"{problem}: {listed}.")


def listing(cases: Iterable[object]) -> str:
    """The first few cases, and how many more there are."""
    names = [str(case)[:200] for case in cases]
    more = f" and {len(names) - _EXAMPLES:,} more" if len(names) > _EXAMPLES else ""
    return ", ".join(names[:_EXAMPLES]) + more
