"""One spelling for the forms of a word: case, accents, Greek letters, British forms and plurals."""

import polars as pl

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma sigma "
    "tau upsilon phi chi psi omega"
)
_LETTERS = dict(zip("αβγδεζηθικλμνξοπρςστυφχψω", _GREEK_NAMES.split(), strict=True)) | {
    "æ": "ae",
    "œ": "oe",
    "ø": "o",
    "ł": "l",
    "ı": "i",
    "ß": "ss",
    "’": "'",
}

# Applied in order. The result is a key that forms share, and need not be a word.
_ENDINGS = (
    (r"^(.{3,})ae$", "${1}a"),
    (r"^(.{2,})ies$", "${1}y"),
    (r"^(.+[^d]o|.*sta|.*ly)ses$", "${1}sis"),
    (r"^(.*(?:vir|sin|fet|foet|bol|plex))uses$", "${1}us"),
    (r"^(.{2,}(?:bol|cul|omb|occ|ill)|.*fung|na?ev)i$", "${1}us"),
    (r"^(.{2,}[^siu])s$", "${1}"),
    (r"(ch|sh|ss|x)e$", "${1}"),
    (r"^(.*)[ao]e(.{2,}|a)$", "${1}e${2}"),
    (r"^(.{3,})our(al)?$", "${1}or${2}"),
    (r"sulph", "sulf"),
    (r"leuc([oey])", "leuk${1}"),
    (r"^(.{3,})is(ation|ed|ing)$", "${1}iz${2}"),
)


def plain(text: pl.Expr) -> pl.Expr:
    """The text without accents or width variants, and an acronym without its plural "s". Case is kept."""
    return (
        text.str.normalize("NFKD")
        .str.replace_all(r"[\x{300}-\x{36F}\xAD]", "")
        .str.replace(r"^(\p{Lu}{2,})s$", "${1}")
    )


def fold(word: pl.Expr) -> pl.Expr:
    """The spelling that a single word shares with its other forms."""
    return fold_plain(plain(word))


def fold_plain(word: pl.Expr) -> pl.Expr:
    """`fold`, for a word that is `plain` already."""
    folded = word.str.to_lowercase().str.replace_many(_LETTERS)
    for pattern, replacement in _ENDINGS:
        folded = folded.str.replace(pattern, replacement)
    return folded


def letters_only(text: pl.Expr) -> pl.Expr:
    """Small letters and digits, with one space for whatever else stands between them."""
    small = plain(text).str.to_lowercase().str.replace_many(_LETTERS)
    return small.str.replace_all(r"'s\b", "").str.replace_all(r"[^\p{L}\d]+", " ").str.strip_chars()


def is_acronym(name: pl.Expr) -> pl.Expr:
    """Whether a name is so short, and so full of capitals, that other letter case makes it another word."""
    letters = name.str.count_matches(r"[\p{Lu}\p{Ll}]")
    capitals = name.str.count_matches(r"\p{Lu}")
    return (capitals > 0) & (letters <= 6) & ((letters <= 2) | (capitals >= 2) & (2 * capitals >= letters))
