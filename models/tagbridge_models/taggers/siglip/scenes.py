"""Tells the words for a whole picture ("kitchen", "winter", "painting") from those for a thing."""

from tagbridge_models.lexicon import Lexicon
from tagbridge_models.terms import Term

_WHOLE = frozenset(
    {
        # Activities, events, ideas and views.
        "psychological_feature.n.01",
        # Colours, states and qualities.
        "attribute.n.02",
        "time_period.n.01",
        "time_unit.n.01",
        "weather.n.01",
        "light.n.01",
        "geographical_area.n.01",
        "district.n.01",
        "landscape.n.01",
        "inside.n.02",
        "room.n.01",
        "workplace.n.01",
        "place_of_business.n.01",
        "thoroughfare.n.01",
        "organization.n.01",
        "meal.n.01",
        # What the picture itself is.
        "art.n.01",
        "representation.n.02",
    }
)
_THINGS = frozenset(
    {
        "shape.n.02",
        "sculpture.n.01",
        "toilet.n.01",
        "precipitation.n.03",
        "spiritual_being.n.01",
        "imaginary_being.n.01",
        "figure.n.04",
        "tract.n.01",
        "vehicle.n.01",
        "plaything.n.01",
    }
)
"""Kinds of the above that do have a place in a picture."""


def describes_whole(term: Term, lexicon: Lexicon) -> bool:
    """By its WordNet sense. A word without one is taken for a thing."""
    senses = {term.synset, *lexicon.ancestors(term.synset)} if term.synset else set()
    return bool(senses & _WHOLE) and not senses & _THINGS
