"""What a context and the terminology say about a case, before any label is looked at."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from medgloss.neural.encoder import States
from medgloss.neural.ragged import Array, ranges
from medgloss.senses.bags import (
    N_BUCKETS,
    Bags,
    Lexicon,
    bags,
    buckets,
    dots,
    passage_bags,
    stems,
    text_bags,
    unit,
)
from medgloss.senses.cases import Cases
from medgloss.senses.encoding import Recaller
from medgloss.senses.words import Words

_WINDOW_TOKENS = 24
_OPENING_TOKENS = 80
_LONGEST_NAME = 8

# Each part's share of the likeness of two contexts.
SHARES = {
    "passage": 1.0,
    "opening": 0.2,
    "window": 0.3,
    "neighbours": 0.15,
    "spelling": 0.03,
    "topics": 0.2,
    "window_topics": 0.15,
    "encoding": 0.3,
    "term_encoding": 0.15,
}
# The first five are bags of words, which stand side by side.
N_WORD_COLUMNS = 5 * N_BUCKETS


@dataclass(frozen=True)
class Clues:
    """`words` and each of `vectors` have a row a case. Each of `matches` has a value a pair."""

    words: Bags
    vectors: dict[str, Array]
    matches: dict[str, Array]

    def dense(self) -> Array:
        return np.hstack([SHARES[name] ** 0.5 * rows for name, rows in self.vectors.items()])


@dataclass(frozen=True)
class Centre:
    """The encoder's average states in training. All contexts share them, so they are taken out."""

    mean: Array
    span: Array


def lexical_clues(cases: Cases, lexicon: Lexicon) -> Clues:
    token_stems, docs = stems(cases.words), cases.table["doc"].to_numpy()
    case, first, last = (cases.occurrences[name].to_numpy() for name in ("case", "first", "last"))
    passages, passage = _passages(cases, token_stems)
    windows, neighbours = _surroundings(cases, token_stems)
    spellings = buckets(cases.words.tokens.vocabulary["word"].gather(cases.words.tokens.entry[first]))
    parts = {
        "passage": lexicon.weigh(passages, 0.5)[passage],
        "opening": lexicon.weigh(_openings(cases, token_stems), 0.5)[docs],
        "window": lexicon.weigh(windows, 0.5),
        "neighbours": unit(neighbours),
        "spelling": unit(bags(case, spellings, len(cases))),
    }
    vectors = {"topics": lexicon.topics_of(passages)[passage], "window_topics": lexicon.topics_of(windows)}

    joined = {name: pl.col(name).list.join(" ") for name in ("names", "related")}
    background = pl.concat_str(
        "definition", joined["related"], "semantic_type", separator=" ", ignore_nulls=True
    )
    names, backgrounds = map(text_bags, cases.concepts.select(joined["names"], background).get_columns())
    pair_cases, concepts, pairs = cases.pair_cases, cases.candidates.values, np.arange(len(cases.pair_cases))
    # Every candidate has the term among its names, so the term's own words are no evidence.
    lengths = last - first + 1
    own = bags(np.repeat(case, lengths), token_stems[ranges(first, lengths)], len(cases)).sign()[pair_cases]
    other_names = names[concepts]
    other_names = lexicon.weigh(other_names - other_names * own)
    concept_topics = lexicon.topics_of(names + 0.5 * backgrounds)
    matches = {
        "name_words": dots(parts["passage"], pair_cases, other_names, pairs),
        "name_words_near": dots(parts["window"], pair_cases, other_names, pairs),
        "background_words": dots(parts["passage"], pair_cases, lexicon.weigh(backgrounds), concepts),
        **{name: dots(rows, pair_cases, concept_topics, concepts) for name, rows in vectors.items()},
        **_whole_names(cases),
    }
    words = sparse.hstack([SHARES[name] ** 0.5 * rows for name, rows in parts.items()], format="csr")
    return Clues(words, vectors, matches)


def passage_topics(cases: Cases, lexicon: Lexicon) -> Array:
    passages, passage = _passages(cases, stems(cases.words))
    topics: Array = lexicon.topics_of(passages)[passage]
    return topics


def with_encoder(clues: Clues, cases: Cases, states: States, centre: Centre, recaller: Recaller) -> Clues:
    vectors = {"encoding": unit(states.mean - centre.mean), "term_encoding": unit(states.span - centre.span)}
    name = pl.col("name").fill_null("")
    description = pl.concat_str(
        name,
        pl.col("related").list.head(3).list.join(", "),
        "semantic_type",
        "definition",
        separator=". ",
        ignore_nulls=True,
    )
    matches = {}
    for kind, texts in cases.concepts.select(name=name, description=description).to_dict().items():
        recalled = unit(recaller.concepts(texts.to_list()))
        for part, rows in vectors.items():
            matches[f"{kind}_{part}"] = dots(rows, cases.pair_cases, recalled, cases.candidates.values)
    return Clues(clues.words, clues.vectors | vectors, clues.matches | matches)


def _passages(cases: Cases, token_stems: Array) -> tuple[Bags, Array]:
    """All passages, and the one in which each case's term first occurs."""
    passages, of_token = passage_bags(cases.words, token_stems, len(cases.texts))
    return passages, of_token[
        cases.occurrences.filter(pl.col("case").is_first_distinct())["first"].to_numpy()
    ]


def _surroundings(cases: Cases, token_stems: Array) -> tuple[Bags, Bags]:
    """The words near each case's occurrences, weighed by distance, and the nearest tokens by position."""
    case, first, last = (cases.occurrences[name].to_numpy() for name in ("case", "first", "last"))
    steps, doc = np.arange(1, _WINDOW_TOKENS + 1), cases.words.tokens.doc
    places = np.hstack([first[:, None] - steps, last[:, None] + steps])
    inside = (places >= 0) & (places < len(doc))
    inside &= doc.take(places, mode="clip") == doc[first, None]
    rows, slots = np.nonzero(inside)
    places, distances = places[rows, slots], slots % _WINDOW_TOKENS
    content, next_to = cases.words.each("is_content")[places], distances < 2
    weights = 1 - distances[content] / _WINDOW_TOKENS
    by_position = (token_stems[places[next_to]] + slots[next_to]) % N_BUCKETS
    return (
        bags(case[rows[content]], token_stems[places[content]], len(cases), weights),
        bags(case[rows[next_to]], by_position, len(cases)),
    )


def _openings(cases: Cases, token_stems: Array) -> Bags:
    """The first words of each text, which are often its title."""
    doc = cases.words.tokens.doc
    positions = np.arange(len(doc)) - np.searchsorted(doc, np.arange(len(cases.texts)))[doc]
    kept = (positions < _OPENING_TOKENS) & cases.words.each("is_content")
    return bags(
        doc[kept], token_stems[kept], len(cases.texts), np.exp(-4 * positions[kept] / _OPENING_TOKENS)
    )


def _whole_names(cases: Cases) -> dict[str, Array]:
    """How often the text holds another name of the candidate, and whether one touches the term."""
    names = cases.concepts.select("names").with_row_index("concept").explode("names").drop_nulls()
    phrases = (
        Words.of(names["names"])
        .as_phrases(names.height, key="loose", among="is_word")
        .with_columns(names["concept"].cast(pl.Int64))
        .filter(pl.col("n_words") <= _LONGEST_NAME)
        .unique()
    )
    pairs = cases.pairs.select("case", "doc", "concept", "loose").with_row_index("pair")
    wanted = pairs.join(phrases, on="concept").filter(pl.col("key") != pl.col("loose"))
    hits = cases.words.find(phrases, key="loose", among="is_word").join(wanted, on=["doc", "key"])
    gap = pl.max_horizontal(pl.col("first_term") - pl.col("last"), pl.col("first") - pl.col("last_term"))
    beside = hits.join(cases.occurrences, on="case", suffix="_term").filter(gap <= 2)
    counts, touching = (np.bincount(each["pair"], minlength=pairs.height) for each in (hits, beside))
    return {"name_found": counts > 0, "name_count": np.log1p(counts), "name_beside": touching > 0}
