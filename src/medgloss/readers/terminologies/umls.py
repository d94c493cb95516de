"""The UMLS Metathesaurus in Rich Release Format, with its Semantic Network."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from string import ascii_lowercase

import polars as pl

from medgloss.errors import MedglossError
from medgloss.readers.sources import Source
from medgloss.readers.terminologies.draft import Draft, part
from medgloss.readers.terminologies.rrf import Layout, read_rrf

NAME = "umls"

_LAYOUTS = {
    "MRCONSO": Layout(
        "CUI LAT TS LUI STT SUI ISPREF AUI SAUI SCUI SDUI SAB TTY CODE STR SRL SUPPRESS CVF END",
        required="CUI LAT SAB STR SUPPRESS",
        optional="TS STT ISPREF TTY CODE",
    ),
    "MRREL": Layout(
        "CUI1 AUI1 STYPE1 REL CUI2 AUI2 STYPE2 RELA RUI SRUI SAB SL RG DIR SUPPRESS CVF END",
        required="CUI1 REL CUI2 SAB SUPPRESS",
        optional="RELA",
    ),
    "MRSTY": Layout("CUI TUI STN STY ATUI CVF END", required="CUI TUI STY", optional="STN"),
    "MRDEF": Layout("CUI AUI ATUI SATUI SAB DEF SUPPRESS CVF END", required="CUI SAB DEF SUPPRESS"),
    "MRRANK": Layout("RANK SAB TTY SUPPRESS END", required="RANK SAB TTY"),
    "MRCUI": Layout("CUI1 VER REL RELA MAPREASON CUI2 MAPIN END", required="CUI1 REL", optional="CUI2"),
    "MRDOC": Layout("DOCKEY VALUE TYPE EXPL END", required="DOCKEY", optional="VALUE EXPL"),
    "SRDEF": Layout("RT TUI STY STN DEF EX UN NH ABR RIN END", required="RT TUI STY STN", optional="DEF"),
    "SEMGROUPS": Layout("GROUP_ID GROUP TUI STY", required="GROUP_ID GROUP TUI"),
}
_RELATIONS = {
    "PAR": "parent",
    "CHD": "child",
    "RB": "broader",
    "RN": "narrower",
    "SIB": "sibling",
    "SY": "synonym",
    "RQ": "possible_synonym",
    "RL": "similar",
    "RO": "related",
    "RU": "related",
    "AQ": "allowed_qualifier",
    "QB": "qualified",
    "XR": "not_related",
}
_FILE = re.compile(rf"({'|'.join(_LAYOUTS)})(?:\.RRF(?:\.([A-Z]{{2}}))?|(?:(?<=GROUPS)_\w+)?\.TXT)?")
_NAME_ROW = re.compile(rb"(?:\xef\xbb\xbf)?\w+\|[A-Z]{3}\|[PSps]\|(?:[^|\n]*\|){15}\r?\n")
_IN_RELEASE = re.compile(r"/(META|NET|LEX|[^/]*\.nlm|mmsys[^/]*)/|\.(RRF|nlm)(\.\w+)*$", re.IGNORECASE)
_IN_INSTALLER = re.compile(r"/mmsys(\.zip/|/config/)", re.IGNORECASE)
_VERSION = re.compile(r"(?<![0-9])\d{4}A[A-D](?![A-Z])")
_PARTS = [(first + second).upper() for first in ascii_lowercase for second in ascii_lowercase]
_LOWEST_RANK = 1 << 20

_CURRENT = pl.col("SUPPRESS") == "N"


def table_of(source: Source) -> str | None:
    """Which of the UMLS's files this is: by its name, or by its rows for a renamed MRCONSO."""
    if _IN_INSTALLER.search(source.name):
        return None
    if match := _FILE.fullmatch(source.relative.name.upper()):
        return match[1]
    return "MRCONSO" if _NAME_ROW.match(source.first_bytes()) else None


def is_in_release(source: Source) -> bool:
    """Whether the file comes with the UMLS, whether or not it is read."""
    return bool(_IN_RELEASE.search(f"/{source.name}") or table_of(source))


def read_umls(sources: Sequence[Source]) -> Draft:
    files = _files(sources)
    rejects: list[pl.DataFrame] = []

    def blocks(table: str, shape: Callable[[pl.DataFrame], pl.DataFrame]) -> Iterator[pl.DataFrame]:
        return read_rrf(files[table], _LAYOUTS[table], rejects, shape)

    def read(table: str, shape: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows) -> pl.DataFrame:
        return pl.concat(blocks(table, shape))

    ranks = read("MRRANK").group_by("SAB", "TTY").agg(pl.col("RANK").cast(pl.UInt16, strict=False).max())
    types = read("MRSTY")
    # A source's definitions rank as its best names do.
    definitions = (
        read("MRDEF", lambda rows: rows.filter(_CURRENT))
        .join(ranks.group_by("SAB").agg(pl.col("RANK").max()), on="SAB", how="left", maintain_order="left")
        .sort("RANK", descending=True, nulls_last=True, maintain_order=True)
    )
    return Draft(
        names=read("MRCONSO", partial(_names, ranks=ranks)),
        types=types.select(concept_id="CUI", semantic_type="STY"),
        definitions=definitions.select(concept_id="CUI", definition="DEF", source="SAB"),
        relations=blocks("MRREL", _relations),
        # Only SY means a merge. The other rows point at a concept that is merely near.
        retired=read("MRCUI").select(concept_id="CUI1", replaced_by=pl.when(REL="SY").then("CUI2")),
        network=_network(types, read("SRDEF"), read("SEMGROUPS")),
        rejects=rejects,
        name=NAME,
        version=_version(read("MRDOC"), files["MRCONSO"][0]),
        usual_language="ENG",
    )


def _files(sources: Sequence[Source]) -> defaultdict[str, list[Source]]:
    """Each table's file, or its parts in order."""
    by_part: defaultdict[str, dict[str, Source]] = defaultdict(dict)
    for source in sources:
        if table := table_of(source):
            match = _FILE.fullmatch(source.relative.name.upper())
            suffix, known = (match and match[2]) or "", by_part[table]
            if table.startswith("MR") and known and (not suffix or "" in known or suffix in known):
                raise MedglossError(
                    f"{next(iter(known.values())).name} and {source.name} are both {table}. "
                    "Give one copy of one release."
                )
            known.setdefault(suffix, source)
    if "MRCONSO" not in by_part:
        where = next((source.name for known in by_part.values() for source in known.values()), "umls")
        raise MedglossError(
            f"{where}: comes without MRCONSO.RRF, which holds the names. Give the whole release."
        )
    for table, known in by_part.items():
        if "" not in known and (missing := [s for s in _PARTS[: len(known)] if s not in known]):
            raise MedglossError(
                f"{next(iter(known.values())).name}: part {table}.RRF.{missing[0].lower()} is missing. "
                "Give all of the release's .nlm files."
            )
    return defaultdict(list, {table: [known[s] for s in sorted(known)] for table, known in by_part.items()})


def _names(rows: pl.DataFrame, ranks: pl.DataFrame) -> pl.DataFrame:
    """Rank the name that the UMLS prefers first, and the others by MRRANK, then by their own marks."""
    marks = pl.sum_horizontal(
        pl.col(column).eq_missing(best) for column, best in {"TS": "P", "STT": "PF", "ISPREF": "Y"}.items()
    )
    by_source = _LOWEST_RANK - 4 * pl.col("RANK").cast(pl.UInt32).fill_null(0) - marks
    rows = rows.filter(_CURRENT).join(ranks, on=["SAB", "TTY"], how="left", maintain_order="left")
    names = rows.select(
        concept_id="CUI",
        name="STR",
        rank=pl.when(marks == 3).then(0).otherwise(by_source),
        language="LAT",
        source="SAB",
        code=pl.when(pl.col("CODE") != "NOCODE").then("CODE"),
    )
    return part("names", names)


def _relations(rows: pl.DataFrame) -> pl.DataFrame:
    """The UMLS relates names, so one link between two concepts comes many times."""
    return (
        rows.filter(_CURRENT, pl.col("CUI1") != pl.col("CUI2"))
        .select(concept_id="CUI1", relation="REL", related_id="CUI2", detail="RELA", source="SAB")
        .with_columns(pl.col("relation").replace(_RELATIONS))
        .unique(maintain_order=True)
    )


def _network(types: pl.DataFrame, described: pl.DataFrame, groups: pl.DataFrame) -> pl.DataFrame:
    """The Semantic Network's types, and any others in use. A tree number such as A1.4 shows the parent."""
    used = types.unique("TUI", keep="first", maintain_order=True)
    known = pl.concat([described.filter(RT="STY"), used], how="diagonal")
    # Concepts carry MRSTY's spelling of a type's name.
    known = known.group_by("TUI", maintain_order=True).agg(pl.col("STY").last(), pl.col("STN", "DEF").first())
    parents = known.unique("STN", keep="first").select(above="STN", parent="STY")
    return (
        known.with_columns(above=pl.col("STN").str.replace(r"\.?\d+$|^\D+$", ""))
        .join(parents, on="above", how="left", maintain_order="left")
        .join(groups.unique("TUI", keep="first"), on="TUI", how="left", maintain_order="left")
        .select(
            "parent", type_id="TUI", name="STY", semantic_group="GROUP", group_id="GROUP_ID", definition="DEF"
        )
    )


def _version(documentation: pl.DataFrame, names: Source) -> str | None:
    stated = documentation.filter(DOCKEY="RELEASE", VALUE="umls.release.name")["EXPL"].drop_nulls()
    return next(iter([*stated, *_VERSION.findall(names.name.upper())]), None)
