"""Decides which of a picture's keywords are people's, and what each one is."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tagbridge.formats.metadata.packet import Packet
from tagbridge.formats.metadata.twins import drop_twins
from tagbridge.formats.text import distinct, fold, without

MACHINE_ROOT = "Tagbridge"
"""The keyword under which an export files machine tags."""

# The keywords under which photo tools keep notes to themselves, such as `darktable|exported`.
_TOOL_ROOTS = ("darktable", "_Digikam_Internal_Tags_")
_COMMA = re.compile(r"(?<!\d),|,(?!\d)|[，、]")  # Not the one in `1,000`.
_SEMICOLON = re.compile("[;；]")


@dataclass(frozen=True)
class SortedKeywords:
    """A picture's keywords, without the machine tags of an earlier export."""

    tags: tuple[str, ...]
    """People's keywords. Of a hierarchical keyword, the last level counts."""
    paths: tuple[str, ...]
    twins: tuple[str, ...]
    """Mangled or cut-off copies of `tags`."""
    tool_keywords: tuple[str, ...]
    tool_paths: tuple[str, ...]


def levels(path: str) -> tuple[str, ...]:
    return tuple(level.strip() for level in path.split("|") if level.strip())


def leaf(path: str) -> str:
    return "".join(levels(path)[-1:])


def sort_keywords(packets: Sequence[Packet]) -> SortedKeywords:
    """A keyword filed outside our branch is a person's, even if the machine chose the same word."""
    all_paths = distinct(path for packet in packets for path in packet.paths)
    machine_paths = [path for path in all_paths if levels(path)[:1] == (MACHINE_ROOT,)]
    tool_paths = tuple(filter(_is_tools, all_paths))
    paths = without(all_paths, [*machine_paths, *tool_paths])

    recorded = [tag for p in packets for tag in (*p.marked, *p.rejected, *p.removed)]
    whole = _whole_keywords(packets, [*recorded, *(n for p in all_paths for n in levels(p))])
    lists = [distinct(_split(packet.keywords, whole)) for packet in packets if packet.keywords]
    leaves = distinct(map(leaf, paths))
    intact = [_without_twins(words, [*lists, leaves, recorded]) for words in (*lists, leaves)]
    keywords = distinct(word for words in intact[:-1] for word in words)

    machine = [tag for packet in packets for tag in packet.marked]
    machine += _listed_levels(machine_paths, keywords)
    tools = [*_listed_levels(tool_paths, keywords), *filter(_is_tools, keywords)]
    tags = distinct([*without(keywords, [*machine, *tools]), *intact[-1]])
    return SortedKeywords(
        tags=tags,
        paths=paths,
        twins=without(distinct(w for words in (*lists, leaves) for w in words), [*keywords, *tags]),
        tool_keywords=without(keywords, [*tags, *machine]),
        tool_paths=tool_paths,
    )


def standing_decisions(packets: Sequence[Packet]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The recorded rejections and removals, but for keywords that a person has since added again.

    Such a keyword stands in the same packet as the decision against it.
    """
    rejected: list[str] = []
    removed: list[str] = []
    for packet in packets:
        if packet.rejected or packet.removed:
            beside = sort_keywords([packet]).tags
            rejected += without(packet.rejected, beside)
            removed += without(packet.removed, beside)
    return distinct(rejected), distinct(removed)


def _is_tools(path: str) -> bool:
    return len(levels(path)) > 1 and levels(path)[0] in _TOOL_ROOTS


def _listed_levels(paths: Iterable[str], keywords: Sequence[str]) -> Iterator[str]:
    """The levels that stand in the flat list for these paths.

    That is the last level. Lightroom and darktable can list all of them; then the root is there.
    """
    listed = set(keywords)
    for path in map(levels, paths):
        yield from path if path[0] in listed else path[-1:]


def _without_twins(words: Sequence[str], lists: Iterable[Sequence[str]]) -> Sequence[str]:
    for others in lists:
        words = drop_twins(words, others)
    return words


def _whole_keywords(packets: Sequence[Packet], known: Iterable[str]) -> set[str]:
    """Those that are one keyword whatever they hold: `known`, names, and entries of true lists."""
    whole = list(known)
    for packet in packets:
        whole += [*packet.metadata.get("people", ()), *packet.metadata.get("creator", ())]
        if len(packet.keywords) > 1:
            whole += [word for word in packet.keywords if not _SEMICOLON.search(word)]
    return set(map(fold, whole))


def _split(keywords: Sequence[str], whole: set[str]) -> Iterator[str]:
    """Some programs write a whole list as one keyword: `boat, harbour` or `boat;harbour`."""
    for keyword in keywords:
        # An export cannot mark a tag with a `|` as whole, because it cannot file it in a hierarchy.
        if fold(keyword) in whole or "|" in keyword:
            yield keyword
        elif _SEMICOLON.search(keyword):
            yield from _SEMICOLON.split(keyword)
        else:
            pieces = _COMMA.split(keyword)[::-1]
            while pieces:
                piece = pieces.pop()
                if pieces and fold(f"{piece},{pieces[-1]}") in whole:  # Such as `Smith, Ann`.
                    piece += f",{pieces.pop()}"
                yield piece
