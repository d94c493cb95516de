"""The default linker: known names first, and candidates, reranking and splitting only for what is left."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.special import expit

from medgloss.linking import sets
from medgloss.linking.candidates import Candidates, Finder
from medgloss.linking.choice import probabilities
from medgloss.linking.edits import edit_features
from medgloss.linking.examples import tie_order
from medgloss.linking.links import RANKED, nearest_links, within_types
from medgloss.linking.network import Network
from medgloss.linking.parts import readings
from medgloss.linking.reranker import Reranker
from medgloss.linking.wordings import keys
from medgloss.linking.words import normalised
from medgloss.terminology.build import LONGEST_NAME
from medgloss.terminology.index import NameIndex

# Strings whose candidates are in memory at once.
_BATCH = 2_500
# The built-in odds seldom prefer a name that is spelt less like the string, and a part must match closely.
_NAMES, _NAMES_OF_PART, _NAMES_TO_RERANK = 10, 3, 24
_SCORE, _CHOSEN, _BOTH = pl.col("score"), pl.col("chosen"), ["query", "concept"]
# A concept that has a shared name as its preferred one is this many times likelier to be meant.
_PREFERRED = 4
# One other character changes three of a Chinese term's words, so its built-in odds are this much too low.
_CHINESE = 1.5


@dataclass(frozen=True)
class Cascade:
    """`reliability` corrects the scores of known names, by method. One cascade can serve many threads."""

    index: NameIndex
    finder: Finder
    reranker: Reranker | None = None
    joiner: Network | None = None
    reliability: Mapping[str, float] = field(default_factory=dict)

    def rank(self, queries: pl.DataFrame) -> pl.DataFrame:
        """The candidates of each distinct `string` within its `types`, as RANKED describes them."""
        queries = queries.with_row_index("query")
        known, rest = self.known(queries)
        return _in_order(pl.concat([known, *map(self._unknown, rest.iter_slices(_BATCH))]))

    def known(self, queries: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The ranks of the queries that are names or learnt wordings, and the other queries."""
        queries = queries.filter(pl.col("string").str.len_chars() <= LONGEST_NAME)
        named = self._named(queries)
        asked = queries if len(self.finder.wordings) else queries.clear()
        taught = asked.with_columns(keys(asked["string"])).join(self.finder.wordings, on="key")
        refused = taught.filter(pl.col("concepts").list.len() == 0)
        # Labels outvote a name. The score is their agreement, with one more vote that is 0.8 in favour.
        learnt = (
            taught.with_columns(score=(pl.col("count") + 0.8) / (pl.col("total") + 1), concept="concepts")
            .explode("concept")
            .drop_nulls("concept")
        )
        learnt = within_types(learnt, queries, self.index).join(named, on=_BOTH, how="left", suffix="_named")
        learnt = learnt.with_columns(
            chosen=True,
            method=pl.when(pl.col("shared").not_()).then("method").otherwise(pl.lit("learnt")),
            shared=pl.col("shared").fill_null(False),
            guess=False,
        )
        left = learnt.group_by("query").agg(left=1 - _SCORE.max())
        named = named.join(learnt, on=_BOTH, how="anti", maintain_order="left").join(
            left, on="query", how="left", maintain_order="left"
        )
        named = named.with_columns(
            score=_SCORE * pl.col("left").fill_null(1), chosen=_CHOSEN & pl.col("left").is_null()
        )
        known = pl.concat(each.select(RANKED.names()).cast(RANKED) for each in (learnt.sort(_BOTH), named))
        trust = pl.col("method").replace_strict(self.reliability, default=1, return_dtype=pl.Float32)
        done = pl.concat([known["query"], refused["query"]])
        return known.with_columns((_SCORE * trust).clip(0, 1)), queries.filter(
            ~pl.col("query").is_in(done.implode())
        )

    def candidates(self, queries: pl.DataFrame, n_names: int = _NAMES_TO_RERANK) -> Candidates:
        """Here and in `scored`, a `query` is a row number in `queries`."""
        found = self.finder.find(normalised(queries["string"]), n_names)
        rows = within_types(
            found.rows, queries.drop("query", strict=False).with_row_index("query"), self.index
        )
        return Candidates(
            self.index.describe(rows, "concept_id", "concept_name"), found.comparison, found.against
        )

    def scored(self, found: Candidates) -> pl.DataFrame:
        """The candidates' rows, best first. The first is chosen if it is likelier than no concept."""
        chinese = found.comparison.bags.strings.gather(found.rows["query"]).str.contains(r"\p{Han}")
        rows = found.rows.with_columns(final=pl.col("best_odds") + _CHINESE * chinese)
        if self.reranker:
            edited = edit_features(found) @ self.reranker.edits
            rows = rows.with_columns(final=self.reranker.odds(rows, edited), method=pl.lit("reranked"))
        # Codes that share a name are one answer.
        rows = rows.sort("query", -pl.col("final").round(4), *tie_order(pl.col("concept_id")))
        rows = rows.unique(["query", "concept_name"], keep="first", maintain_order=True)
        rows = rows.with_columns(
            score=probabilities(rows["final"].to_numpy(), rows["query"].to_numpy(), found.against)
        )
        none = 1 - _SCORE.sum().over("query")
        return rows.with_columns(
            chosen=pl.col("query").is_first_distinct() & (none < _SCORE), shared=False, guess=False
        )

    def parts(self, queries: pl.DataFrame) -> pl.DataFrame:
        """The best link of each part of the queries that have parts."""
        read = readings(queries["string"])
        read = read.with_columns(queries["types"].gather(read["query"]))
        distinct = read.select("string", "types").unique(maintain_order=True).with_row_index("reading")
        read = read.join(distinct, on=["string", "types"], maintain_order="left")
        known, rest = self.known(distinct.rename({"reading": "query"}))
        ranked = [known, *(_of(part, self._open(part, _NAMES_OF_PART)) for part in rest.iter_slices(_BATCH))]
        return sets.of_parts(read, _in_order(pl.concat(ranked)), self.index)

    def members(self, queries: pl.DataFrame, whole: pl.DataFrame, parts: pl.DataFrame) -> pl.DataFrame:
        """The concepts of the queries that get several."""
        if self.joiner is None:
            return sets.by_rule(parts, whole)
        rows, features = sets.pool(queries["string"], whole, parts, self.index)
        rows = rows.with_columns(score=expit(self.joiner(features))).filter(_SCORE > 0.5)
        return rows.filter(pl.len().over("query") > 1)

    def _open(self, queries: pl.DataFrame, n_names: int) -> pl.DataFrame:
        return self.scored(self.candidates(queries, _NAMES_TO_RERANK if self.reranker else n_names))

    def _unknown(self, queries: pl.DataFrame) -> pl.DataFrame:
        whole = self._open(queries, _NAMES)
        members = self.members(queries, whole, self.parts(queries))
        members = members.with_columns(chosen=True, method=pl.lit("split"), shared=False, guess=False)
        others = whole.join(members, on=_BOTH, how="anti", maintain_order="left")
        others = others.with_columns(_CHOSEN & ~pl.col("query").is_in(members["query"].implode()))
        return pl.concat([_of(queries, members), _of(queries, others)])

    def _named(self, queries: pl.DataFrame) -> pl.DataFrame:
        """Concepts that share a name divide its score, most to those with many names or that prefer it."""
        found = self.index.lookup(queries["string"])
        found = within_types(found.with_columns(queries["query"].gather(found["query"])), queries, self.index)
        links = nearest_links(found).rename({"concept": "decided", "candidates": "concept"})
        rows = links.with_columns(n=pl.col("concept").list.len()).explode("concept")
        sizes = self.finder.ngrams.sizes(rows["concept"].to_numpy()).astype(np.float32) + 1
        weight = pl.lit(sizes) * pl.when(pl.col("concept") == pl.col("decided")).then(_PREFERRED).otherwise(1)
        rows = self.index.describe(rows.with_columns(weight=weight), "concept_id")
        return (
            rows.with_columns(score=_SCORE * pl.col("n") * pl.col("weight") / pl.sum("weight").over("query"))
            .sort("query", -_SCORE, *tie_order(pl.col("concept_id")))
            .with_columns(
                chosen=pl.col("query").is_first_distinct(),
                shared=pl.col("n") > 1,
                guess=pl.col("decided").ne_missing(pl.col("concept")),
            )
            .select(RANKED.names())
        )


def _of(queries: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Rows whose `query` is a row number in `queries`, under the queries' own numbers."""
    return rows.with_columns(queries["query"].gather(rows["query"])).select(RANKED.names()).cast(RANKED)


def _in_order(ranked: pl.DataFrame) -> pl.DataFrame:
    return ranked.with_columns(_SCORE.round(4)).sort("query", ~_CHOSEN, -_SCORE, maintain_order=True)
