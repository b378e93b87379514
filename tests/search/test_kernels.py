"""Each fast path against a slow, obvious version."""

import numpy as np
import pytest

from tagbridge.db.bulk.tags import Word
from tagbridge.search.index import bags, quantised, sketch
from tagbridge.search.index.columns import Column
from tagbridge.search.index.masks import marked
from tagbridge.search.index.recent import Recent
from tagbridge.search.scoring import ordering
from tagbridge.search.scoring.hits import Hits, mean_of
from tagbridge_models.lexicon import MAX_DISTANCE

WORDS = 150
COUNTED = {"both": range(1, 256), "human": [255], "machine": range(1, 255)}


@pytest.fixture(scope="module")
def packed():
    """Bags, half of which have been replaced, and the same as lists of (word, strength)."""
    random = np.random.default_rng(0)
    words = tuple(Word(str(n), str(n), None) for n in range(WORDS))
    packed, plain = bags.Bags.empty(), {}
    for rows in (np.arange(200), np.arange(0, 200, 2)):
        for row in rows:
            chosen = random.choice(WORDS - 10, random.choice([0, 1, 5, 9, 40]), replace=False)
            plain[row] = [(word, random.choice([0, 1, 100, 254, 255])) for word in chosen]
        owners = np.repeat(np.arange(len(rows)), [len(plain[row]) for row in rows])
        entries = [word << 8 | strength for row in rows for word, strength in plain[row]]
        packed = packed.put(rows, owners, np.array(entries, np.uint32), words)
        if len(rows) == 200:
            packed = packed.put(rows, owners, np.array(entries, np.uint32), words).posted()
            assert len(packed.postings.entries) == len(entries)
    return packed, [plain[row] for row in range(200)]


@pytest.mark.parametrize("bag", COUNTED)
@pytest.mark.parametrize("m", [1, 2, 8, 9, 30])
def test_bag_distances_are_equation_12(packed, bag, m):
    edges = np.random.default_rng(m).integers(0, MAX_DISTANCE + 1, (m, WORDS)).astype(np.uint8)
    expected = []
    for entries in packed[1]:
        pairs = edges[:, [word for word, strength in entries if strength in COUNTED[bag]]]
        expected.append((pairs.min(1).mean() + pairs.min(0).mean()) / 2 if pairs.size else 24)
    assert packed[0].distances(np.arange(200), edges, bag) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("bag", COUNTED)
def test_holding_strongest_and_counts(packed, bag):
    random, table = np.random.default_rng(1), bags.confidences(bag)
    allowed, wanted = random.random(200) < 0.7, np.array([3, 67, 100])
    weights = random.random(WORDS).astype(np.float32)
    kept = [[(w, s) for w, s in entries if s in COUNTED[bag]] for entries in packed[1]]
    holding = [r for r in range(200) if allowed[r] and any(w in wanted for w, _ in kept[r])]
    assert packed[0].holding(allowed, wanted, table).tolist() == holding != []
    best = [max((weights[w] * min(s / 254, 1) for w, s in row), default=0) for row in kept]
    assert packed[0].strongest(np.arange(200), weights, table) == pytest.approx(best, abs=1e-6)
    surest = [max((min(s / 254, 1) for w, s in row if w in wanted), default=0) for row in kept]
    assert packed[0].surest(np.arange(200), wanted, table) == pytest.approx(surest, abs=1e-6)
    counts = np.bincount([w for r in np.flatnonzero(allowed) for w, _ in kept[r]], minlength=WORDS)
    assert packed[0].counts(np.flatnonzero(allowed), table).tolist() == counts.tolist()


def test_taking_rows_drops_old_entries_and_unused_words(packed):
    rows = np.arange(0, 200, 7)
    taken = packed[0].taken(rows)
    found = [
        (o, int(taken.words[w].key), s)
        for o, w, s in zip(*taken.unpack(np.arange(len(rows))), strict=True)
    ]
    assert found == [(at, *entry) for at, row in enumerate(rows) for entry in packed[1][row]]
    assert taken.waste == 0 < packed[0].waste
    assert len(taken.words) == len({word for _, word, _ in found})


def test_the_mean_of_hits_counts_a_missing_one_as_nothing():
    first = Hits(np.array([2, 7]), np.array([1, 0.5], np.float32))
    hits = [first, Hits.certain(np.array([7, 9])), Hits.certain(np.empty(0, np.intp))]
    assert mean_of(hits, np.array([0, 2, 7, 9])) == pytest.approx([0, 1 / 3, 0.5, 1 / 3])


def test_only_recent_values_are_remembered():
    recent, asked = Recent(2), []
    for key in "abacadaeab":
        assert recent.get(key, lambda key: asked.append(key) or key.upper()) == key.upper()
    assert asked == [*"abcdeb"]


def test_a_column_leaves_earlier_states_alone():
    first = Column.empty(np.int32).put(np.arange(3), [1, 2, 3])
    longer = first.put(np.array([3]), [4])
    changed = longer.put(np.array([0, 4]), [9, 5])
    assert longer.buffer is first.buffer
    assert [c.values.tolist() for c in (first, longer, changed)] == [
        [1, 2, 3],
        [1, 2, 3, 4],
        [9, 2, 3, 4, 5],
    ]


def unit_vectors(count, dimension, seed=0):
    """Correlated and off centre, as embeddings are."""
    mix = (
        np.random.default_rng(0).normal(size=(dimension, dimension))
        / np.arange(1, dimension + 1)[:, None] ** 0.4
    )
    vectors = np.random.default_rng(seed).normal(size=(count, dimension)) @ mix + 3
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)


@pytest.mark.parametrize("dimension", [100, 768])
def test_codes_give_the_cosines(dimension):
    vectors = unit_vectors(50, dimension)
    vectors[1], vectors[2, :5] = 0, [1e-7, -1e-6, 0, -0.0, -0.9]
    coded = quantised.Codes.empty(dimension, 0).put(np.arange(50), vectors)
    exact = vectors.astype(np.float32)
    restored = coded.bytes.values * coded.scales.values[:, None]
    assert np.all(np.abs(restored - exact) <= np.abs(exact).max(1, keepdims=True) / 250 + 1e-4)
    rows = np.array([7, 3, 49])
    assert coded.similarities(exact[0], rows) == pytest.approx(exact[rows] @ exact[0], abs=1e-3)


def random_signs(count, dimension):
    """With weights for their bits, and what each row misses by."""
    random = np.random.default_rng(0)
    sides, weights = random.normal(size=(count, dimension)), random.normal(size=dimension)
    signs = sketch.Signs(np.eye(dimension), Column.empty(np.uint64, -(-dimension // 64)))
    sizes = np.abs(weights)
    sizes = np.minimum(np.rint(7 * sizes / np.sort(sizes)[dimension * 99 // 100]), 7)
    return signs.put(np.arange(count), sides), weights, ((sides > 0) != (weights > 0)) @ sizes


@pytest.mark.parametrize("dimension", [40, 200, 768])
def test_misses_are_weighted_counts_of_differing_bits(dimension):
    signs, weights, expected = random_signs(40, dimension)
    rows = np.array([39, 0, 7])
    assert signs.misses(signs.planes(weights), rows).tolist() == expected[rows].tolist()


@pytest.mark.parametrize("count", [1, 63, 64, 65, 1_000])
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_the_scan_marks_the_allowed_rows_within_the_limit(count, share):
    signs, weights, misses = random_signs(count, 128)
    allowed, limit = np.arange(count) % 7 != 3, np.uint16(np.quantile(misses, share))
    passing = np.empty(count, bool)
    sketch._scan(signs.bits.values, *signs.planes(weights), allowed, limit, passing)
    assert passing.tolist() == (allowed & (misses <= limit)).tolist()


@pytest.mark.parametrize("count", [0, 1, 63, 64, 65, 1_000])
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_marked_rows_are_those_that_numpy_finds(count, share):
    mask = np.random.default_rng(count).random(count) < share
    for part in (mask, mask[3:], mask[::2]):
        assert marked(part).tolist() == np.flatnonzero(part).tolist()


@pytest.fixture
def sketched(monkeypatch):
    """Vectors, baselines that follow some direction, and codes whose last third came later."""
    monkeypatch.setattr(quantised, "SKETCH_FROM", 2_000)
    vectors = unit_vectors(9_000, 256)
    baselines = (vectors @ unit_vectors(2, 256, seed=2).T.astype("f4")).astype(np.float16)
    coded = quantised.Codes.empty(256, 0).put(np.arange(6_000), vectors[:6_000])
    coded = coded.sketched(np.ones(6_000, bool), baselines[:6_000])
    coded = coded.put(np.arange(6_000, 9_000), vectors[6_000:])
    assert coded.sketched(np.ones(9_000, bool), baselines) is coded
    return vectors.astype(np.float32), baselines, coded


@pytest.mark.parametrize("weights", [(0, 0), (-0.9, 0.3)])
@pytest.mark.parametrize("skipped", [0, 1], ids=["some probes allowed", "no probe allowed"])
def test_the_shortlist_holds_the_best_also_of_later_rows(sketched, weights, skipped, monkeypatch):
    monkeypatch.setattr(sketch, "_PROBES", 3_000)
    (vectors, baselines, coded), weights = sketched, np.float32(weights)
    allowed, hits = np.arange(9_000) % 3 != 1 - skipped, []
    for query in unit_vectors(20, 256, seed=1).astype(np.float32):
        short = coded.shortlist(query, weights, allowed, 300)
        assert 300 <= len(short) < 400 and allowed[short].all() and (np.diff(short) > 0).all()
        scores = np.where(allowed, vectors @ query + baselines @ weights, -9)
        hits.append(np.isin(np.argsort(-scores)[:10], short))
    assert np.mean(hits) >= 0.98


@pytest.mark.parametrize("size", [0, 5, 100, 50_000])
@pytest.mark.parametrize("distinct", [1, 7, 10**6])
def test_the_first_results_are_those_of_a_full_sort(size, distinct):
    random = np.random.default_rng(size)
    values, ranks = random.integers(0, distinct, size), random.permutation(2 * size)
    rows = np.arange(size) * 2
    for count in (1, 20, 1000):
        expected = np.lexsort((ranks[rows], values))[:count]
        assert ordering.smallest(values, rows, ranks, count).tolist() == expected.tolist()
