import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from photos import bag, exiftool, exiv2, imported, listed, packet, picture, with_iptc
from tagbridge.formats.metadata import read_embedded, read_packets
from tagbridge.formats.metadata.xmp import read_packet, write_sidecar
from tagbridge.formats.records import Record, TagRecord

AWKWARD = ("<script>", "=SUM(A1)", "a&b", "either|or", "2019", "猫", "]]>", 'say "cheese"')


def record(human=(), machine=(), **fields):
    tags = [TagRecord(tag) for tag in human] + [TagRecord(tag, "machine", 0.9) for tag in machine]
    return Record("x.jpg", tuple(tags), **fields)


def test_a_sidecar_gives_back_human_tags_and_rejections_only():
    human = (*AWKWARD, "animal")
    parents = {"tiger": "cat", "cat": "animal", "2019": "years", "years": "2019"}
    sidecar = write_sidecar(record(human, ["tiger", "m|n"], rejected=("dog",)), parents.get)
    result = imported(sidecar)
    assert (sorted(result.tags), result.rejected) == (sorted(human), ("dog",))
    assert "Tagbridge|animal|cat|tiger" in read_packet(sidecar).paths


def test_machine_tags_stay_machine_when_a_tool_drops_our_namespace():
    plain = bag("lr:hierarchicalSubject", "Tagbridge|animal|tiger", "zoo")
    assert imported(packet(bag("dc:subject", "tiger", "zoo") + plain)).tags == ("zoo",)
    levels = bag("dc:subject", "Tagbridge", "animal", "tiger", "zoo")
    assert imported(packet(levels + plain)).tags == ("zoo",)


def test_keywords_that_a_person_adds_later_are_human(tmp_path):
    path = tmp_path / "x.xmp"
    path.write_bytes(write_sidecar(record([], ["tiger", "grass"], rejected=("zoo",)), {}.get))
    exiftool("-Subject+=Berlin", "-Subject+=zoo", "-HierarchicalSubject+=Cats|tiger", path)
    result = imported(path.read_bytes())
    assert (sorted(result.tags), result.rejected) == (["Berlin", "tiger", "zoo"], ())


def test_merging_keeps_other_fields_and_exiftool_reads_the_result(tmp_path):
    existing = packet(
        bag("dc:subject", "Malaga", "wrong")
        + bag("lr:hierarchicalSubject", "Places|Malaga", "Things|wrong")
        + bag("dc:creator", "Studio")
        + "<dc:title><rdf:Alt><rdf:li xml:lang='x-default'>Theirs</rdf:li></rdf:Alt></dc:title>",
        attributes='xmp:Rating="4"',
    )
    first = write_sidecar(record([], ["stale"]), {}.get, existing)
    new = record(
        ["malaga", *AWKWARD],
        ["boat"],
        rejected=("wrong",),
        metadata={"Title": "Ours", "description": "A <b> & \x01c"},
    )
    second = write_sidecar(new, {"boat": "vessel"}.get, first)
    third = write_sidecar(new, {"boat": "vessel"}.get, second)
    assert write_sidecar(new, {"boat": "vessel"}.get, third) == third
    (path := tmp_path / "x.xmp").write_bytes(second)
    [fields] = json.loads(exiftool("-json", path))
    assert "Warning" not in fields
    assert [str(word) for word in fields["Subject"]] == ["Malaga", *AWKWARD, "boat"]
    paths = fields["HierarchicalSubject"]
    assert (paths[0], paths[-1]) == ("Places|Malaga", "Tagbridge|vessel|boat")
    assert (fields["Rating"], fields["Creator"], fields["Title"]) == (4, "Studio", "Theirs")
    assert fields["Description"] == "A <b> & c"


def test_iptc_is_read_as_far_as_it_is_intact():
    data = with_iptc(picture(), (25, b"boat"), (25, b""), (25, b"gull"), (25, b"pier"))
    for damage in (b"\x99\x02\x19\0\x04pier", b"\x1c\x02\x19\x01\x04pier"):
        assert read_embedded(data.replace(b"\x1c\x02\x19\0\x04pier", damage)).tags == (
            "boat",
            "gull",
        )


def test_an_iptc_keyword_cut_inside_a_character_keeps_the_rest():
    cut = ("ab" + "猫" * 30).encode()[:64]
    assert read_embedded(with_iptc(picture(), (25, cut))).tags == ("ab" + "猫" * 20,)


def test_line_breaks_and_tabs_in_other_fields_stay():
    attribute = 'photoshop:Instructions="one&#xA;two&#x9;&quot;three&quot;&#xD;"'
    element = "<photoshop:Source>a&#xD;\nb &amp; c</photoshop:Source>"
    written = write_sidecar(record(["boat"]), {}.get, packet(f"{element}<!-- a & b -->", attribute))
    assert all(part.encode() in written for part in (attribute, element, "<!-- a & b -->"))


def test_all_keyword_lists_agree_for_exiftool_and_exiv2(tmp_path):
    categories = "".join(f'&lt;Category Assigned="1">{w}&lt;/Category>' for w in ("boat", "gull"))
    existing = packet(
        bag("digiKam:TagsList", "boat", "gull", "Places/Paris", "old")
        + bag("MicrosoftPhoto:LastKeywordXMP", "boat", "gull")
        + bag("lr:weightedFlatSubject", "boat", "gull", "old")
        + f"<acdsee:categories>&lt;Categories>{categories}&lt;/Categories></acdsee:categories>"
    )
    new = record(["pier", "AC/DC"], ["sea"], rejected=("gull",))
    written = write_sidecar(new, {}.get, existing, removed=["old"])
    assert b"old<" not in written.replace(b"<rdf:li>old</rdf:li>", b"", 1)
    assert written.count(b"gull") == 1
    (path := tmp_path / "x.xmp").write_bytes(written)
    paths = ["boat", "Places|Paris", "pier", "AC/DC", "Tagbridge|sea"]
    slashed = [path.replace("|", "/") for path in paths]
    flat = ["boat", "Paris", "pier", "AC/DC", "sea"]
    assert listed(path, "Subject", "HierarchicalSubject", "TagsList", "LastKeywordXMP") == [
        *(flat, paths, slashed, slashed)
    ]
    assert exiv2(path, "Xmp.dc.subject") == ", ".join(flat)
    assert exiv2(path, "Xmp.lr.hierarchicalSubject") == ", ".join(paths)
    assert exiv2(path, "Xmp.digiKam.TagsList") == ", ".join(slashed)
    back = imported(written)
    assert (back.tags, back.rejected, back.removed) == (tuple(flat[:-1]), ("gull",), ("old",))
    assert write_sidecar(new, {}.get, written, removed=["old"]) == written


def test_a_sidecar_takes_over_the_keywords_of_its_picture():
    xmp = packet(
        bag("dc:subject", "Places", "France", "Paris", "darktable", "exported", "gone", "stale")
        + bag("lr:hierarchicalSubject", "Places|France|Paris", "darktable|exported")
        + bag("digiKam:TagsList", "Tagbridge/stale")
    )
    in_file = read_packets(with_iptc(picture(xmp=xmp), (25, b"boat;gull")))
    written = write_sidecar(record([], ["sea"]), {}.get, in_file=in_file, removed=["gone"])
    result = read_packet(written)
    assert set(result.keywords) == {
        *("Places", "France", "Paris", "darktable", "exported", "boat", "gull", "sea")
    }
    assert set(result.paths) == {
        *("Places|France|Paris", "darktable|exported", "boat", "gull", "Tagbridge|sea")
    }
    assert result.tool_lists == ("digiKam:TagsList",)


def test_a_removal_hides_the_files_keyword_until_a_person_adds_it_again():
    photo = picture(xmp=packet(bag("dc:subject", "boat", "gull")))
    written = write_sidecar(record([], ["boat"]), {}.get, removed=["boat"])
    result = read_embedded(photo, [read_packet(written)])
    assert (result.tags, result.removed) == (("gull",), ("boat",))
    again = imported(packet(bag("dc:subject", "boat") + bag("tagbridge:RemovedTags", "boat")))
    assert (again.tags, again.removed) == (("boat",), ())


def test_an_export_of_machine_tags_leaves_peoples_decisions():
    first = write_sidecar(record(["pier"], rejected=("gull",)), {}.get, removed=["boat"])
    in_file = read_packets(picture(xmp=packet(bag("dc:subject", "boat", "gull", "mill"))))
    second = write_sidecar(record([], ["sea"]), {}.get, first, in_file=in_file, keep_decisions=True)
    back = imported(second)
    assert (back.tags, back.rejected, back.removed) == (("pier", "mill"), ("gull",), ("boat",))


def test_a_rejected_tag_left_in_digikams_list_stays_rejected():
    lists = bag("digiKam:TagsList", "boat", "gull") + bag("tagbridge:RejectedTags", "gull")
    result = imported(packet(bag("dc:subject", "boat") + lists))
    assert (result.tags, result.rejected) == (("boat",), ("gull",))


@pytest.mark.parametrize("tag", ["Smith, Ann", "salt; pepper", "a, b|c", "darktable", "AC/DC"])
def test_an_exported_tag_comes_back_whole(tag):
    assert imported(write_sidecar(record([tag]), {}.get)).tags == (tag,)
    assert imported(write_sidecar(record([], [tag]), {}.get)).tags == ()


words = st.text("abé猫 ,;/|&<", min_size=1, max_size=4).map(str.split).map(" ".join).filter(bool)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(words, unique=True, min_size=2, max_size=7), st.randoms(), st.booleans())
def test_a_second_export_gives_back_what_people_decided(tags, random, digikam):
    human, machine, removed, rejected = groups = [], [], [], []
    for tag in tags:
        random.choice(groups).append(tag)
    existing = packet(bag("digiKam:TagsList")) if digikam else None
    first = write_sidecar(record(human + removed, machine + rejected), {}.get, existing)
    new = record(human, machine, rejected=tuple(rejected))
    second = write_sidecar(new, {}.get, first, removed=removed)
    back = imported(second)
    assert [set(back.tags), set(back.removed), set(back.rejected)] == [
        *map(set, (human, removed, rejected))
    ]
    assert write_sidecar(new, {}.get, second, removed=removed) == second
