"""The form in which typed and stored text are compared."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagbridge_models.lexicon.folding import fold


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("Łódź", "Lodz"),
        ("Tromsø", "TROMSO"),
        ("Sacré–Cœur", "sacre-coeur"),
        ("Diyarbakır", "Diyarbakir"),
        ("İstanbul", "istanbul"),
        ("Þingvellir", "Thingvellir"),
        ("Straße", "strasse"),
        ("Đà Nẵng", "da  nang"),
        ("Krako\u0301w", "Kraków"),
        ("مُحَمَّد", "محمد"),
        ("أحمـد", "احمد"),
        ("שָׁלוֹם", "שלום"),
        ("Ἀθῆναι", "αθηναι"),
        ("Οδός", "ΟΔΟΣ"),
        ("Пётр", "петр"),
        ("1914–1918", "1914-1918"),
        ("١٩١٤", "1914"),
        ("d’Arc", "d'arc"),
        ("Hawaiʻi", "hawai'i"),
        ("ｶﾞﾗｽ", "ガラス"),
        ("soft\N{SOFT HYPHEN}ware", "software"),
    ],
)
def test_spellings_of_one_word_are_equal(stored: str, typed: str) -> None:
    assert fold(stored) == fold(typed)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("мой", "мои"),
        ("ガラス", "カラス"),
        ("काम", "कम"),
        ("ข้าว", "ขาว"),
        ("马", "妈"),
        ("말", "마"),
    ],
)
def test_different_words_stay_different(one: str, other: str) -> None:
    assert fold(one) != fold(other)


@settings(derandomize=True, max_examples=300)
@given(st.text())
def test_folded_text_is_left_as_it_is(text: str) -> None:
    assert fold(fold(text)) == fold(text)
