"""Names that are no terminology's, to be found in text as a terminology's are."""

import numpy as np
import polars as pl

from medgloss.terminology.index import BEGINS_NAME, ENTRIES, IS_NAME, Case, NameIndex, Origin, slots
from medgloss.terminology.terms import hash_names
from medgloss.text.spelling import is_acronym

_FILTER_SLOTS = 1 << 20


class ListedNames(NameIndex):
    """A few names, indexed in memory. A `concept` here is a name's row number."""

    def __init__(self, names: pl.Series) -> None:
        hashes, beginnings = hash_names(names)
        self.filter = np.zeros(_FILTER_SLOTS, dtype=np.uint8)
        self.filter[slots(hashes["key"].to_numpy(), _FILTER_SLOTS)] |= IS_NAME
        self.filter[slots(beginnings, _FILTER_SLOTS)] |= BEGINS_NAME
        case = pl.when(keeps_case(pl.lit(names))).then(Case.OWN).otherwise(Case.ANY)
        entries = hashes.with_row_index("concept").with_columns(case=case, origin=Origin.PREFERRED)
        self.entries = {each.name: each.to_numpy() for each in entries.cast(ENTRIES).sort("key")}


def keeps_case(name: pl.Expr) -> pl.Expr:
    """Whether another letter case makes the name another word."""
    return is_acronym(name) | (name.str.count_matches(r"\p{L}") <= 2)
