"""Which short strings are ordinary English, and so are no acronym when written small."""

import gzip
from functools import cache
from importlib.resources import files

import polars as pl

from medgloss.text.function_words import FUNCTION_WORDS

_SHORTHAND = """aka approx avg bid bpm cal com des dept est etc exp fig gov hrs inc iqr kcal kda lbs ltd max
mcg meq min mins mmhg mmol mol mos msec net nmol org pmol ppm prn pts qid ref resp rpm sec sem spp std tid
umol van viz vol von wks www yrs"""


def is_ordinary(word: pl.Expr) -> pl.Expr:
    """Whether a word of up to six small letters is in WordNet, inflected or not, or is common shorthand."""
    stems = (word.str.replace(ending, "") for ending in ("s$", "d$", "ed$"))
    return pl.any_horizontal(form.is_in(_short_words().implode()) for form in (word, *stems))


@cache
def _short_words() -> pl.Series:
    wordnet = gzip.decompress((files(__package__) / "data" / "short_words.txt.gz").read_bytes()).decode()
    return pl.Series([*wordnet.split(), *_SHORTHAND.split(), *FUNCTION_WORDS])
