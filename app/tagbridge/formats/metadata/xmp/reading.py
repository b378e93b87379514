"""What an XMP packet says about a picture."""

from typing import Any

from tagbridge.formats.metadata import fields
from tagbridge.formats.metadata.keywords import leaf
from tagbridge.formats.metadata.packet import Exported, Packet
from tagbridge.formats.metadata.xmp import tool_lists
from tagbridge.formats.metadata.xmp.document import Properties, XmpDocument
from tagbridge.formats.text import distinct, fold

# Each metadata key's properties, the preferred one first.
_FIELDS = {
    "title": ("dc:title",),
    "description": ("dc:description",),
    "capture_date": ("exif:DateTimeOriginal", "photoshop:DateCreated"),
    "rights": ("dc:rights",),
    "credit": ("photoshop:Credit",),
    "headline": ("photoshop:Headline",),
    "rating": ("xmp:Rating",),
    "lens": ("exifEX:LensModel", "aux:Lens"),
}
TEXT_FIELDS = {"title": "dc:title", "description": "dc:description"}
"""The fields that an export writes."""
# Each part of a place: its own property, and its field in IPTC's newer location structures.
_PLACE_FIELDS = {
    "city": ("photoshop:City", "Iptc4xmpExt:City"),
    "state": ("photoshop:State", "Iptc4xmpExt:ProvinceState"),
    "country": ("photoshop:Country", "Iptc4xmpExt:CountryName"),
    "location": ("Iptc4xmpCore:Location", "Iptc4xmpExt:Sublocation"),
}


def read_packet(data: bytes) -> Packet:
    """Raises `DamagedFileError` if `data` is not XMP."""
    return packet_of(XmpDocument(data).properties)


def packet_of(properties: Properties) -> Packet:
    keywords = distinct(properties.values("dc:subject"))
    paths = distinct(properties.values("lr:hierarchicalSubject"))
    rejected = distinct(properties.values("tagbridge:RejectedTags"))
    removed = distinct(properties.values("tagbridge:RemovedTags"))
    # Sidecars from Tagbridge 0.1 still have rejected tags in the tools' lists. A person who adds
    # such a tag again also puts it into the standard lists.
    gone = set(map(fold, [*rejected, *removed])) - set(map(fold, keywords))
    copies = tool_lists.read_paths(properties, [*keywords, *paths])
    return Packet(
        keywords=keywords,
        paths=distinct([*paths, *(path for path in copies if fold(leaf(path)) not in gone)]),
        marked=distinct(properties.values("tagbridge:MachineTags")),
        rejected=rejected,
        removed=removed,
        metadata={key: value for key, value in _metadata(properties).items() if value},
        tool_lists=tool_lists.present(properties),
        exported=_exported(properties),
    )


def _exported(properties: Properties) -> Exported:
    texts = set(map(fold, properties.values("tagbridge:AddedTexts")))
    return Exported(
        properties.value("tagbridge:ExportedFrom"),
        distinct(properties.values("tagbridge:AddedTags")),
        tuple(key for key, name in TEXT_FIELDS.items() if fold(properties.value(name)) in texts),
    )


def _metadata(properties: Properties) -> dict[str, Any]:
    position = properties.value("exif:GPSLatitude"), properties.value("exif:GPSLongitude")
    return {
        **{key: properties.value(*names) for key, names in _FIELDS.items()},
        **_place(properties),
        "creator": properties.values("dc:creator"),
        "people": _people(properties),
        "camera": fields.camera(properties.value("tiff:Make"), properties.value("tiff:Model")),
        "position": position if any(position) else None,
    }


def _place(properties: Properties) -> dict[str, str]:
    """All parts come from one place, so that a city is never paired with another's country."""
    places = [{key: properties.value(own) for key, (own, _) in _PLACE_FIELDS.items()}]
    for name in ("Iptc4xmpExt:LocationShown", "Iptc4xmpExt:LocationCreated"):
        for location in properties.structures(name):
            places.append({key: location.value(part) for key, (_, part) in _PLACE_FIELDS.items()})
    return next((place for place in places if any(place.values())), {})


def _people(properties: Properties) -> list[str]:
    """The names in IPTC's list, and those on face regions in the standard and the Windows form."""
    names = properties.values("Iptc4xmpExt:PersonInImage")
    for person in properties.structures("Iptc4xmpExt:PersonInImageWDetails"):
        names.append(person.value("Iptc4xmpExt:PersonName"))
    for region in properties.structures("mwg-rs:Regions", "mwg-rs:RegionList"):
        if region.value("mwg-rs:Type") in ("Face", ""):
            names.append(region.value("mwg-rs:Name"))
    for region in properties.structures("MP:RegionInfo", "MPRI:Regions"):
        names.append(region.value("MPReg:PersonDisplayName"))
    return [name for name in names if name]
