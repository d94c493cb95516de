"""Each mention's section, its flags, and the cues that caused them."""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from medgloss.assertion.grammar import Grammar
from medgloss.assertion.headings import find_headings
from medgloss.assertion.layout import Layout
from medgloss.assertion.lexicon import Lexicon, load_lexicon
from medgloss.assertion.options import FLAGS, AssertionOptions
from medgloss.assertion.phrases import spellings
from medgloss.assertion.places import Mask, Spans
from medgloss.assertion.scope import Reached, Scopes
from medgloss.assertion.sections import sections_of
from medgloss.frames import schema
from medgloss.text.batch import TextBatch
from medgloss.text.spans import SPAN
from medgloss.text.tokens import with_text

_CAUSES = schema({"mention": pl.UInt32, "flag": pl.Enum(FLAGS), "cue": pl.String})
_FLAGS = pl.Series(FLAGS, dtype=_CAUSES["flag"])
_FLAG, _CUE = pl.col("flag"), pl.col("cue")


def with_assertions(
    mentions: pl.DataFrame,
    batch: TextBatch,
    sections: pl.Series | None = None,
    options: AssertionOptions | None = None,
) -> pl.DataFrame:
    """Add `section`, each of `FLAGS`, and `cue`. Mentions may come in any order, nest, and share a span.

    `sections` are those that the source gives each text. A mention's `semantic_type` or `label`, if it has
    one, tells a drug from a reaction.
    """
    if mentions.is_empty() or not len(batch.tokens):
        section = pl.repeat(None, len(mentions), dtype=pl.String, eager=True)
        return mentions.hstack(_summary(section, pl.DataFrame(schema=_CAUSES)))
    lexicon = load_lexicon(options or AssertionOptions())
    place = pl.col("doc").cast(pl.Int64) * 2**32 + pl.col("start_char")
    order = mentions.select(place.arg_sort()).to_series()
    ordered = mentions.select(*SPAN, type=_type(mentions))[order]
    layout, spelt = Layout(batch), spellings(batch.tokens)
    names = layout.tokens_of(ordered)

    headings = with_text(find_headings(layout, spelt, lexicon, names.first), batch.strings)
    placed = sections_of(ordered, headings, sections, lexicon)
    implied = placed.with_row_index("mention").drop_nulls("flag").select(_CAUSES.names()).cast(_CAUSES)
    grammar = Grammar(
        layout,
        spelt,
        lexicon,
        names=names,
        defined=layout.tokens_of(batch.uses),
        headings=layout.tokens_of(headings).first,
        flagged=names.first[implied["mention"].to_numpy()],
    )
    kinds = _kinds(ordered["type"], lexicon)
    reached = _nearest(Scopes(layout, grammar, lexicon.rules, names).reached(), names, kinds)
    cued = reached.filter("is_cue")
    written = with_text(
        layout.characters_of(cued["first"].to_numpy(), cued["stop"].to_numpy()), batch.strings
    )
    causes = pl.concat(
        [
            cued.select("mention", "flag", cue=written["text"]),
            implied.join(reached, on=["mention", "flag"], how="anti"),
        ]
    )

    is_reaction = grammar.holding("reaction", names) & ~kinds["substance"]
    no_allergen = pl.Series(is_reaction | kinds["problem"] | kinds["procedure"] | kinds["anatomy"])
    causes = causes.filter(
        (_FLAG != "allergy") | ~no_allergen.gather(causes["mention"]),
        # "No shadow suspicious for tumour" leaves no doubt.
        (_FLAG != "uncertain")
        | ~pl.col("mention").is_in(pl.col("mention").filter(_FLAG == "negated").implode()),
    )
    return mentions.hstack(_summary(placed["section"], causes)[order.arg_sort()])


def _type(mentions: pl.DataFrame) -> pl.Expr:
    return pl.coalesce(*(name for name in ("semantic_type", "label") if name in mentions.columns), pl.lit(""))


def _kinds(types: pl.Series, lexicon: Lexicon) -> dict[str, Mask]:
    """Whether each mention is of each kind, as far as the name of its type shows."""
    encoded = types.to_arrow().dictionary_encode()
    kinds = np.array([lexicon.kind_of(name) for name in encoded.dictionary.to_pylist()])
    return {kind: (kinds == kind)[encoded.indices.to_numpy()] for kind in lexicon.kinds}


def _nearest(found: Iterable[Reached], names: Spans, kinds: Mapping[str, Mask]) -> pl.DataFrame:
    """The tokens of the nearest cue for each mention and flag, or else of a phrase that exempts from it."""
    pairs = [np.empty((6, 0), dtype=np.intp)]
    for each in found:
        rule, mention, first, stop = each.rule, each.mention, each.cue.first, each.cue.stop
        spared = np.any([mention < 0, *(kinds[kind][mention] for kind in rule.spares)], axis=0)
        distance = np.maximum(names.first[mention] - stop, first - names.stop[mention])
        columns = np.broadcast_arrays(
            mention, FLAGS.index(str(rule.flag)), not rule.is_cue, distance, first, stop
        )
        pairs.append(np.stack(columns)[:, ~spared])
    table = np.hstack(pairs)
    mention, flag, exempts, _, first, stop = table[:, np.lexsort(table[::-1])]
    best = np.diff(mention * len(FLAGS) + flag, prepend=-1) > 0
    nearest = {"mention": mention.astype(np.uint32), "flag": _FLAGS.gather(flag), "is_cue": exempts == 0}
    return pl.DataFrame(nearest | {"first": first, "stop": stop}).filter(best)


def _summary(section: pl.Series, causes: pl.DataFrame) -> pl.DataFrame:
    """A column for each flag, and one for all their cues, in small letters and without a form's marks."""
    flags = np.zeros((len(FLAGS), len(section)), dtype=np.bool_)
    flags[causes["flag"].to_physical().to_numpy(), causes["mention"].to_numpy()] = True
    written = _CUE.str.to_lowercase().str.replace_all(r"\s+", " ")
    tidy = written.str.replace(r"^[\s:：,，?？=\-–—]*(\w(?:.*[^\s:：,，-])?)[\s:：,，-]*$", "$1")
    distinct = causes.sort("flag").select("mention", tidy).unique(maintain_order=True)
    listed = distinct.group_by("mention").agg(_CUE.str.join("; "))
    cue = pl.repeat(None, len(section), dtype=pl.String, eager=True).scatter(listed["mention"], listed["cue"])
    return pl.DataFrame({"section": section, **dict(zip(FLAGS, flags, strict=True)), "cue": cue})
