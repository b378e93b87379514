"""Which texts the word lists and WordNet take for sensitive, or for primates."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagbridge_models.lexicon import Lexicon
from tagbridge_models.people import Kind, Wording
from tagbridge_models.people.lists import WORDS, sections
from tagbridge_models.taggers import siglip

LEXICON = Lexicon.load()
WORDING = Wording(LEXICON, siglip.default_vocabulary())
TEXTS = {
    Kind.SENSITIVE: """
        Criminals; a TERRORIST holding a gun; Slavery; slaves pick cotton; Female Nudes; Servants;
        Queen Victoria; George Washington; black woman; african; an african woman dancing; wild man;
        Jewish wedding; criminal face; a man who is ugly; Sklaven; 一个罪犯; hindu.;
        sauvages; des sauvages qui dansent; hommes sauvages; die Wilden; wilde Menschen; un salvaje;
        povos selvagens; selvaggi; jungle people; stone age people; voodoo; witch doctor; Napoleon;
        Stone Age cultures; Komsa culture; Minoan culture; prehistory; Paleolithic period;
        migration of peoples; peoples of the north; a portrait of Napoleon; l'homme sauvage
    """,
    Kind.PRIMATE: "Monkeys; apes; a chimp in a hat; ape-like; Affen; 一只猴子; 🦍; ugly monkey",
    Kind.ORDINARY: """
        Portraits; Women; Virgin Mary; Saint Jerome; Venus; Diana; Angels; King Lear; monk; human;
        african elephant; ugly sweater; black hat; killer whale; monkey wrench; a strong man;
        in the style of Monet; ein Mann mit Hut; un gato negro; un hombre con barba;
        American Civil War; a white baby bear; fleurs sauvages; des chevaux sauvages; wilde Blumen;
        un caballo salvaje; cavallo selvaggio; jungle; people in a jungle; people; stone axe;
        stone age axe; neolithic pottery; prehistoric graves; voodoo doll; napoleon cake; burger;
        cell culture; la culture du riz; ice age; Culture; material culture
    """,
}


@pytest.mark.parametrize("kind", TEXTS)
def test_texts_have_their_kind(kind):
    texts = [text.strip() for text in TEXTS[kind].split(";")]
    assert [text for text in texts if WORDING.kind(text) is not kind] == []


def test_a_sense_can_only_make_a_word_more_guarded():
    assert WORDING.kind("drill") is Kind.ORDINARY
    assert WORDING.kind("drill", "drill.n.02") is Kind.PRIMATE
    assert WORDING.kind("monkey", "child.n.01") is Kind.PRIMATE


def test_only_one_default_word_is_sensitive():
    terms = siglip.default_vocabulary()
    assert [t.tag for t in terms if WORDING.kind(t.tag, t.synset) is Kind.SENSITIVE] == ["nude"]


def test_every_listed_sense_exists():
    lists = sections(WORDS)
    assert all(map(LEXICON.has_sense, lists["sensitive senses"] + lists["figures"]))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(max_size=30), st.text(max_size=30))
def test_no_text_around_it_hides_a_slur(before, after):
    assert WORDING.kind(f"{before} subhuman {after}") is Kind.SENSITIVE
