"""Each kernel against a plain Python twin."""

import itertools
import pickle
import random
import re
import unicodedata
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from pseudocount import scorer
from pseudocount.classify.statistics.term_counts import TermCounter
from pseudocount.counting import characters, compiler, kmers
from pseudocount.counting.bags import bag
from pseudocount.counting.spans import Spans
from pseudocount.counting.threads import in_threads, pieces
from pseudocount.counting.unicode_14 import is_assigned
from pseudocount.counting.vocabulary import Vocabulary, content_hashes
from pseudocount.counting.words import UNKNOWN, split

ALPHABETS = [
    "abcXYZ019 _-.,'$++#\n\t\0",
    "éÉèßẞǅİıﬁÅÅ e\u0301\u0323\u0327\u0345\u0308",
    "ΣσςᾳΐΆ жЖйё ",
    "हिन्दी क़ ",
    "ที่นี่น้ำ ",
    "東京がカ한국어 \u3099",
    "😀👍🏽❤\ufe0f\u200d\u00ad\u200b€",
]


def generated(seed, count=300):
    rng = random.Random(seed)
    for _ in range(count):
        letters = "".join(rng.sample(ALPHABETS, rng.randint(1, 3)))
        anywhere = [
            chr(rng.choice([rng.randrange(0xD800), rng.randrange(0x10000, 0x20000)]))
            for _ in range(4)
        ]
        anywhere = [
            each for each in anywhere if not unicodedata.decomposition(each).startswith("<")
        ]
        yield "".join(rng.choices([*letters, *anywhere], k=rng.randint(0, 40)))


def twin_words(text):
    """Each word as a list of characters, each of those a letter and its marks."""
    text = "".join(each for each in text if scorer.kind_of(each, is_assigned) != scorer.IGNORED)
    folded = "".join(
        each if each == "\u0345" else unicodedata.normalize("NFD", each.casefold())
        for each in unicodedata.normalize("NFD", text)
    )
    suffixes = re.finditer(r"(?<=[a-z])[+#]+(?![a-z+#])", folded)
    signs = {at for each in suffixes for at in range(*each.span())}
    words, last = [], scorer.SEPARATOR
    for at, part in enumerate(folded):
        kind = scorer.kind_of(part, is_assigned)
        if kind == scorer.MARK:
            if last != scorer.SEPARATOR:
                words[-1][-1] += part
            continue
        if kind == scorer.LETTER == last or at in signs:
            words[-1].append(part)
        elif kind != scorer.SEPARATOR:
            words.append([part])
        last = kind
    return [[each.casefold() for each in word] for word in words]


def strings(spans, starts):
    found = [
        spans.data[a:b].tobytes().decode() for a, b in zip(spans.starts, spans.stops, strict=True)
    ]
    return [found[a:b] for a, b in itertools.pairwise(starts)]


def words_of(text):
    words = split(pa.array([text]))
    return [unicodedata.normalize("NFC", word) for word in strings(words.spans(), words.texts)[0]]


def test_blocks_of_ascii_give_the_words_of_the_twin():
    rng, every = random.Random(0), "".join(map(chr, range(128)))
    alphabets = every, every + "é\u0301東", "aB" * 80 + " ", "a" + " " * 80, "a1 ", "c1+# "
    texts = ["".join(rng.choices(rng.choice(alphabets), k=rng.randint(0, 300))) for _ in range(600)]
    words = split(pa.array(texts))
    assert strings(words.spans(), words.texts) == [list(map("".join, twin_words(t))) for t in texts]


@pytest.mark.parametrize("seed", range(5))
def test_words_and_runs_match_their_twins(seed):
    texts = list(generated(seed))
    twins = [twin_words(text) for text in texts]
    plain = [["".join(word) for word in twin] for twin in twins]
    words = split(pa.array(["unused", *texts])[1:])
    assert strings(words.spans(), words.texts) == plain
    runs = [
        [" ".join(each[i : i + n]) for n in (2, 3) for i in range(len(each) - n + 1)]
        for each in plain
    ]
    assert strings(*words.word_ngrams(3)) == runs
    # Once folded, a subscript iota is a letter and no longer a mark.
    twins = [twin_words(" ".join(each)) for each in plain]
    keep = [len(twin) == len(each) for twin, each in zip(twins, plain, strict=True)]
    words = split(pa.array(texts).filter(keep))
    twins = [twin for twin, kept in zip(twins, keep, strict=True) if kept]
    assert words.lengths().tolist() == [len(word) for twin in twins for word in twin]
    spaced = [
        [" ", *(each for word in twin for each in [*word, " "])] if twin else [] for twin in twins
    ]
    runs = [
        ["".join(each[i : i + n]) for n in (1, 2) for i in range(len(each) - n + 1)]
        for each in spaced
    ]
    assert strings(*words.character_ngrams(2)) == runs


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_equivalent_spellings_give_the_same_words(form):
    texts = list(generated(9))
    other = [unicodedata.normalize(form, text) for text in texts]
    assert split(pa.array(texts)).joined() == split(pa.array(other)).joined()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Café CAFE\u0301 cafe", ["café", "café", "cafe"]),
        ("Straße ΟΔΟΣ οδος", ["strasse", "οδοσ", "οδοσ"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("ที่นี่", ["ที่", "นี่"]),
        ("东京tower 한국어", ["东", "京", "tower", "한국어"]),
        ("soft\u00adware ＦＲＥＥ £5👍🏽", ["software", "free", "£", "5", "👍"]),
    ],
)
def test_words_in_several_scripts(text, expected):
    assert words_of(text) == expected


def test_no_character_outgrows_the_buffer():
    for code in range(0, 0x20000, 128):
        characters.describe(code)
    parts = characters.TABLE[:0x20000] & (2**characters.CODE_BITS - 1)
    size = lambda codes: 1 + (codes >= 0x80) + (codes >= 0x800) + (codes >= 0x10000) * 1  # noqa: E731
    grown = (size(parts) * (characters.TABLE[:0x20000] > 0)).sum(axis=1) + 1
    assert (grown / size(np.arange(0x20000))).max() <= 4


def test_editing_drops_and_replaces_words():
    words = split(pa.array(["a bb c", "", "dd e"]))
    edited = words.edited(np.array([1, 1, 0, 0, 1], bool), np.array([1, 0, 0, 0, 0], bool))
    assert strings(edited.spans(), edited.texts) == [[UNKNOWN, "bb"], [], ["e"]]


def test_vocabulary_is_a_dict():
    rng = random.Random(0)
    vocabulary, twin = Vocabulary(), {}
    for _ in range(8):
        # Long shared prefixes and trailing zeros are what a hash or an inline key would confuse.
        terms = [
            b"x" * rng.choice([0, 7, 15, 16, 40]) + bytes(rng.choices(b"\0ab", k=rng.randint(0, 8)))
            for _ in range(3000)
        ]
        spans = Spans.of(pa.array(terms))
        assert vocabulary.find(spans).tolist() == [twin.get(term, -1) for term in terms]
        assert vocabulary.add(spans).tolist() == [
            twin.setdefault(term, len(twin)) for term in terms
        ]
    assert pickle.loads(pickle.dumps(vocabulary)).strings().to_pylist() == list(twin)


def test_content_hashes_match_their_twin():
    def mix(state, chunk):
        state = (state ^ chunk) * 0x9E3779B97F4A7C15 % 2**64
        return (state ^ state >> 32) * 0xC2B2AE3D27D4EB4F % 2**64

    def twin(data):
        state = mix(0xD6E8FEB86659FD93, len(data))
        for at in range(0, len(data), 8):
            state = mix(state, int.from_bytes(data[at : at + 8], "little"))
        return mix(state, state >> 29)

    texts = [text.encode() for text in generated(1)]
    assert content_hashes(Spans.of(pa.array(texts))).tolist() == list(map(twin, texts))


@pytest.mark.parametrize("repeats", [False, True])
def test_bags_and_cells_match_counters(repeats):
    rng = np.random.default_rng(2)
    counter, cells, totals = TermCounter(), Counter(), Counter()
    for seed in range(4):
        words = split(pa.array(list(generated(seed))))
        classes, weights = rng.integers(5, size=300), rng.integers(1, 2**40, size=300)
        ids = counter.terms.add(words.spans())
        bags = bag(ids, words.texts, len(counter.terms))
        counter.add(bags, classes, weights=weights, repeats=repeats)
        for row, (start, stop) in enumerate(zip(words.texts, words.texts[1:], strict=False)):
            twin, own = Counter(ids[start:stop].tolist()), slice(*bags.offsets[row : row + 2])
            assert list(zip(bags.terms[own], bags.uses[own], strict=True)) == list(twin.items())
            for term, uses in twin.items():
                cells[term, classes[row]] += weights[row] * (uses if repeats else 1)
                totals.update({(term, 0): 1, (term, 1): uses})
    counts = counter.counts(5)
    assert dict(counts.cells.todok().items()) == cells
    assert dict(np.ndenumerate(counts.totals)) == totals


@pytest.mark.parametrize("k", [2, 8, 12])
def test_kmers_match_their_twin(k):
    rng = random.Random(k)
    reads = [
        "".join(rng.choices("ACGTUacgtu" * 8 + "NRy-.\n", k=rng.randint(0, 90))) for _ in range(200)
    ]
    starts, words = kmers.Bases.of(pa.array(reads)).words(k)
    mirrored = kmers.reverse_complement(words, k)
    for read, start, stop in zip(reads, starts, starts[1:], strict=False):
        clean = read.upper().translate(str.maketrans("U", "T", "-.\n"))
        every = (clean[at : at + k] for at in range(len(clean) - k + 1))
        twin = list(dict.fromkeys(word for word in every if set(word) <= set("ACGT")))
        assert kmers.spelled(words[start:stop], k) == twin
        complement = str.maketrans("ACGT", "TGCA")
        assert kmers.spelled(mirrored[start:stop], k) == [
            word[::-1].translate(complement) for word in twin
        ]


def test_merging_counts_matches_a_counter():
    rng = np.random.default_rng(0)
    lists = [
        np.array([np.sort(rng.choice(60, 30, replace=False)), rng.choice([-1, 1, 2], 30)])
        for _ in range(2)
    ]
    twin = Counter()
    for words, counts in lists:
        twin.update(dict(zip(words, counts, strict=True)))
    assert kmers.merge_counts(*lists).T.tolist() == [
        [word, n] for word, n in sorted(twin.items()) if n
    ]


def test_threads_keep_order_and_pieces_cover_everything():
    sizes = np.random.default_rng(0).integers(1, 50, 500)
    parts = list(in_threads(lambda piece: sizes[piece], pieces(sizes, 100)))
    assert np.array_equal(np.concatenate(parts), sizes)
    assert max(part.sum() for part in parts) < 150


@pytest.mark.parametrize("size", [0, 1, 500])
def test_counted_kmers_match_a_counter(size):
    words = np.random.default_rng(size).integers(40, size=size, dtype=np.int32)
    assert list(zip(*kmers.count_words(words), strict=True)) == sorted(Counter(words).items())


def test_a_kernel_is_kept_on_disk_for_this_version_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))

    def is_loaded():
        compiled = compiler.kernel(lambda x: x + 1)
        assert compiled(1) == 2
        return bool(compiled.stats.cache_hits)

    assert [is_loaded(), is_loaded()] == [False, True]
    monkeypatch.setattr(compiler, "__version__", "99")
    assert not is_loaded()
