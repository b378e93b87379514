"""Nouns that WordNet files under "group", though as a tag they mean their members."""

MEMBERS = {
    word.strip(): sense
    for sense, words in {
        "person.n.01": "people, folk, human, human being, humankind, mankind",
        "man.n.01": "menfolk",
        "woman.n.01": "womenfolk, womankind",
        "oldster.n.01": "elderly, old people",
        "juvenile.n.01": "young people",
        "peasant.n.01": "peasantry",
        "aristocrat.n.01": "nobility, aristocracy, gentry",
        "sovereign.n.01": "royalty",
        "clergyman.n.01": "clergy",
        "policeman.n.01": "police",
        "soldier.n.01": "soldiery",
        "cavalryman.n.02": "cavalry",
        "infantryman.n.01": "infantry",
        "plant.n.02": "vegetation, flora",
        "animal.n.01": "fauna",
        "clothing.n.01": "clothes",
        "weapon.n.01": "weaponry",
        "machine.n.01": "machinery",
        "statue.n.01": "statuary",
    }.items()
    for word in words.split(",")
}
"""Words that are in effect plurals, each with the sense of its singular."""

GROUPS_OF_PEOPLE = frozenset(
    {"crowd.n.01", "audience.n.01", "family.n.01", "family.n.02", "couple.n.01", "couple.n.02"}
)
"""A picture of one of these shows people, but a picture of people need not show one of these."""

PERSON = MEMBERS["people"]
