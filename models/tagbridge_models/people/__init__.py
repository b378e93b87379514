"""The guard for people: which texts judge a person, and which pictures show a real primate."""

from tagbridge_models.people.guard import Guard, guard_of
from tagbridge_models.people.lists import Kind
from tagbridge_models.people.wording import Wording

__all__ = ["Guard", "Kind", "Wording", "guard_of"]
