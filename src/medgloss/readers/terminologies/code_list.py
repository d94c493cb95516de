"""Code lists with no header: a code and its name on each line, as classifications such as ICD are issued."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import polars as pl

from medgloss.errors import MedglossError
from medgloss.readers.batches import Reject, rejects_frame
from medgloss.readers.sources import Source
from medgloss.readers.tables import as_text, read_table, table_kind
from medgloss.readers.terminologies.columns import tidy
from medgloss.readers.terminologies.draft import Draft, records

# A code has a digit, or is a few capitals, as the top of ATC is. It is shorter than a checksum.
_CODE = r"(?:[A-Za-z]{0,8}[:_-]?[0-9][A-Za-z0-9.+*†/-]{0,20}|[A-Z]{1,3}(?= *[\"\t,;|]|  ))"
_LINE = re.compile(rf'"?(?P<code>{_CODE})"?(?: *(?P<separator>[\t,;|])|[ \xa0\u3000])(?P<name>.*)')
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_SHARE_OF_LINES = 0.7


def is_code_list(source: Source) -> bool:
    lines = _filled(_sheet_lines(source) if table_kind(source) == "xlsx" else source.head().splitlines())
    entries = [entry for _, line in lines if (entry := _LINE.match(line))]
    n_numbered = sum(any(map(str.isdigit, entry["code"])) and bool(_name(entry)) for entry in entries)
    return n_numbered > len(lines) / 2 or (n_numbered > 0 and len(entries) >= _SHARE_OF_LINES * len(lines))


def read_code_list(source: Source) -> Draft:
    lines = _sheet_lines(source) if table_kind(source) == "xlsx" else source.lines()
    entries = [(number, _LINE.match(line)) for number, line in _filled(lines)]
    matched = [entry for _, entry in entries if entry]
    if _is_header(matched):
        entries = [(number, None if entry is matched[0] else entry) for number, entry in entries]
    separators = Counter(entry["separator"] for entry in matched)
    separator = separators.most_common(1)[0][0] if separators else None
    if sum(map(_has_more_cells, matched)) > _SHARE_OF_LINES * len(matched) > 1:
        raise MedglossError(
            f"{source.name}: has more than two columns, and no header says which are the id and the name. "
            "Head those two concept_id and name."
        )
    names, rejects = [], []
    for number, entry in entries:
        # Only a tab is sure not to belong to the name.
        if entry and entry["separator"] == separator and (name := _name(entry)) and "\t" not in name:
            names.append((entry["code"], name))
        else:
            rejects.append(Reject(f"line {number}", "the line is not a code followed by one name"))
    parents = records(_parents(code for code, _ in names), "concept_id", "related_id")
    return Draft(
        names=records(names, "concept_id", "name").with_columns(tidy(pl.col("name")), rank=0),
        relations=[parents.with_columns(relation=pl.lit("parent"))],
        rejects=[rejects_frame(source.name, rejects)],
    )


def _sheet_lines(source: Source) -> Iterator[str]:
    """A workbook's rows as lines with tabs. The row that was taken for its header is one of them."""
    for index, batch in enumerate(read_table(source)):
        if index == 0:
            yield "\t".join(batch.rows.columns)
        for cells in zip(*map(as_text, batch.rows), strict=True):
            yield "\t".join(" ".join((cell or "").split()) for cell in cells)


def _filled(lines: Iterable[str]) -> list[tuple[int, str]]:
    """The lines that hold more than separators, with their numbers."""
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if re.search(r'[^\s,;|"]', line)]


def _is_header(entries: list[re.Match[str]]) -> bool:
    """Whether the first entry is a header, such as `ICD`, and not the top of a hierarchy."""
    first, *others = [entry["code"] for entry in entries] or [""]
    return len(first) > 1 and first.isalpha() and not any(c.startswith(first) or c.isalpha() for c in others)


def _rest(entry: re.Match[str]) -> str:
    """What follows the code, less the empty cells with which a spreadsheet pads a row."""
    return (
        entry["name"].rstrip(f"{entry['separator'] or ''} ").removesuffix(f'{entry["separator"]}""').strip()
    )


def _name(entry: re.Match[str]) -> str:
    """The name, or nothing if there is none, or if its quote runs on into the next line."""
    if quoted := _QUOTED.fullmatch(rest := _rest(entry)):
        rest = quoted[1].replace('""', '"').strip()
    elif rest.startswith('"') and rest.count('"') % 2:
        return ""
    return rest if any(map(str.isalnum, rest)) else ""


def _has_more_cells(entry: re.Match[str]) -> bool:
    # In a name, a space follows a comma or a semicolon.
    gap = rf"{re.escape(entry['separator'])}(?! )" if entry["separator"] else "  "
    return bool(re.search(gap, _QUOTED.sub("", _rest(entry))))


def _parents(codes: Iterable[str]) -> list[tuple[str, str]]:
    """Each code with the longest other code that it starts with."""
    known = dict.fromkeys(codes)
    # Serial numbers and SNOMED CT's ids start with one another by chance.
    if all(code.isdigit() and not code.startswith("0") for code in known):
        return []
    found = (
        (code, next((code[:n] for n in range(len(code) - 1, 0, -1) if code[:n] in known), ""))
        for code in known
    )
    return [(code, parent) for code, parent in found if parent]
