"""Random weeks in an archive's life, played against a simple model of what should hold."""

import copy
import random
from dataclasses import dataclass, field

import pytest

from archives import Archive, human_tags
from service import C, picture
from tagbridge.services.library import collections
from tagbridge.services.library.presenter import Links
from tagbridge.services.transfer import exporting

WORDS = ["boat", "gull", "pier", "mill", "fog"]
NAMES = [f"{folder}{stem}.jpg" for folder in ("", "x/") for stem in "abcd"]
TURNS = 45


@dataclass
class Known:
    """What the service should know of one picture."""

    listed: set = field(default_factory=set)
    """The catalogue's tags: all since the last sync."""
    title: str | None = None
    decided: dict = field(default_factory=dict)
    """A person's last word on each tag: `add`, `reject` or `remove`."""
    own_title: str | None = None

    def tags(self):
        given = {word for word, verb in self.decided.items() if verb == "add"}
        return sorted(given | (self.listed - self.decided.keys()))

    def rejected(self):
        return sorted(word for word, verb in self.decided.items() if verb == "reject")


class Weeks:
    """Each picture has a width of its own, by which it is recognised under any id."""

    def __init__(self, archive: Archive, seed):
        self.archive, self.random = archive, random.Random(seed)
        self.table = archive.folder.parent / "catalogue.csv"
        self.files, self.rows, self.known = {}, {}, {}
        self.widths = iter(range(64, 1000))
        for _ in range(3):
            self.add_file()
        self.import_()

    def add_file(self):
        if name := self.free_name():
            self.files[name] = width = next(self.widths)
            self.rows[width] = set(self.random.sample(WORDS, 2)), f"Title {width}"
            self.archive.write({name: picture(width, (width, 48))})

    def rename(self):
        """To a free name, or in exchange for another file's."""
        old, new = self.random.choice(sorted(self.files)), self.random.choice(NAMES)
        if old != new and (new in self.files or new == self.free_name(new)):
            for source, target in ((new, "spare.jpg"), (old, new), ("spare.jpg", old)):
                if source in self.files:
                    self.files[target] = self.files.pop(source)
                    for suffix in (".jpg", ".xmp"):
                        if (self.archive.folder / source).with_suffix(suffix).exists():
                            self.archive.move(source[:-4] + suffix, target[:-4] + suffix)

    def delete_file(self):
        name = self.random.choice(sorted(self.files))
        if len(set(self.files.values()) & self.known.keys() - {self.files[name]}) > 1:
            del self.files[name]
            for suffix in (".jpg", ".xmp"):
                (self.archive.folder / name).with_suffix(suffix).unlink(missing_ok=True)

    def correct_catalogue(self):
        words = set(self.random.sample(WORDS, self.random.randrange(3)))
        title = self.random.choice([None, "Dawn", "Dusk"])
        self.rows[self.random.choice(sorted(self.files.values()))] = words, title

    def edit(self):
        image = self.random.choice(list(self.archive.images().values()))
        known, word = self.known[image["width"]], self.random.choice(WORDS)
        verb = self.random.choice(["add", "reject", "remove", "title"])
        before, undone = copy.deepcopy(known), self.random.random() < 0.25
        events = self.archive.history(limit=1)
        if verb == "title":
            known.own_title = f"Mine {word}"
            self.archive.patch(image["id"], metadata={"title": known.own_title})
        else:
            if verb != "remove" or word in known.tags() + known.rejected():
                known.decided[word] = verb
            self.archive.patch(image["id"], **{f"{verb}_tags": [word]})
        if undone and (latest := self.archive.history(limit=1)) != events:
            reply = self.archive.client.post(f"{C}/history/{latest[0]['id']}/undo")
            assert reply.status_code == 200, reply.text
            self.known[image["width"]] = before

    def export_sidecars(self):
        """Straight after an import, as the guide says, so that each lands beside its picture."""
        self.import_()
        context = self.archive.context
        presenter = collections.presenter(context, collections.get(context, "default"), Links())
        written = exporting.write_sidecars(
            context, presenter, exporting.Selection(), self.archive.folder
        )
        assert [one.error for one in written if one.error] == []

    def import_(self, sync=False, undo=False):
        archive, options = self.archive, {"catalogue": self.table, "sync": sync}
        lines = [
            f"{name},{'|'.join(sorted(self.rows[width][0]))},{self.rows[width][1] or ''}\n"
            for name, width in self.files.items()
        ]
        self.table.write_text("file,tags,Title\n" + "".join(lines))
        before, events = archive.state(), archive.history(limit=1)
        dry = archive.run(dry_run=True, **options)
        assert archive.state() == before
        job = archive.run(**options)
        assert (dry["result"], archive.report(dry)) == (job["result"], archive.report(job))
        if undo and archive.history(limit=1) != events:
            archive.undo(job)
            assert archive.state() == before
            job = archive.run(**options)
        self.expect_import(sync)
        after, events = archive.images(), archive.history(limit=1)
        archive.run(**options)
        assert (archive.images(), archive.history(limit=1)) == (after, events)
        present = {id: image["width"] for id, image in after.items() if not image["missing"]}
        assert present == self.files

    def sync(self):
        self.import_(sync=True, undo=self.random.random() < 0.4)

    def import_and_undo(self):
        self.import_(undo=True)

    def expect_import(self, sync):
        if sync:
            self.known = {w: known for w, known in self.known.items() if w in self.files.values()}
        for width in self.files.values():
            known, (words, title) = self.known.setdefault(width, Known()), self.rows[width]
            known.listed = set(words) | (set() if sync else known.listed)
            known.title = title or (None if sync else known.title)

    def free_name(self, wanted=None):
        """A new file at the id of a stored picture would be that picture's new version."""
        free = sorted(set(NAMES) - self.files.keys() - self.archive.images().keys())
        return wanted if wanted in free else self.random.choice(free or [None])

    def check(self):
        seen = {
            image["width"]: (
                human_tags(image),
                sorted(image["rejected_tags"]),
                list(image["metadata"].values()),
            )
            for image in self.archive.images().values()
        }
        assert seen == {
            width: (k.tags(), k.rejected(), list(filter(None, [k.own_title or k.title])))
            for width, k in self.known.items()
        }


@pytest.mark.parametrize("seed", [1, 2])
def test_no_decision_is_lost_and_every_import_is_predictable(living, seed):
    weeks = Weeks(living, seed + 100 * living.context.database.is_sqlite)
    moves = [weeks.add_file, weeks.rename, weeks.rename, weeks.delete_file, weeks.export_sidecars]
    moves += [weeks.correct_catalogue] * 3 + [weeks.edit] * 5
    moves += [weeks.import_, weeks.import_and_undo, weeks.sync, weeks.sync]
    for _ in range(TURNS):
        weeks.random.choice(moves)()
        weeks.check()
