"""What a check has found."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Problem:
    collection: str | None
    id: str | None
    """Of an image or a document, or the version of a trained model."""
    part: str
    """Such as `original`, `thumbnail`, `model` or `database`."""
    detail: str
    """What is wrong, and the remedy."""
    repaired: bool = False


@dataclass
class Findings:
    problems: list[Problem] = field(default_factory=list)
    images: int = 0
    files: int = 0
    without_checksum: int = 0
    """Previews and thumbnails from earlier releases. They were checked by decoding them."""
    notes: list[str] = field(default_factory=list)
    """What was not checked."""

    @property
    def remaining(self) -> int:
        return sum(not problem.repaired for problem in self.problems)
