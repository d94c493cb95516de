"""MSH WSD: an ARFF file for each ambiguous term, with the term between <e> and </e> in each abstract."""

import re
from xml.sax.saxutils import unescape

from medgloss.errors import MedglossError
from medgloss.readers.batches import Reject
from medgloss.readers.labels.examples import Example, Records, Span
from medgloss.readers.labels.files import LabelFile

_RELATION = re.compile(r"^\s*@relation\s+['\"]?([^\s'\"]+)", re.IGNORECASE | re.MULTILINE)
_INSTANCE = re.compile(r"""(\d+)\s*,\s*(["'])(.*)\2\s*,\s*M(\d{1,3})""")
_MARKED = re.compile(r"(.*?)<e>(.*?)</e>(.*)")
_MARK = re.compile(r"</?e>")
_FILE_SUFFIX = "_pmids_tagged"
# Five published files are UTF-8 with a few stray bytes, so they read as Latin-1, with Ã¯ in place of ï.
_SPLIT_LETTER = re.compile("[\xc2\xc3][\xa0-\xbf]")


def is_msh_wsd(file: LabelFile) -> bool:
    return _RELATION.search(file.head) is not None and "citation" in file.head.lower()


def is_msh_wsd_companion(file: LabelFile) -> bool:
    """Whether the file is the list of terms, which repeats what each term's own file says."""
    return file.source.relative.name == "benchmark_mesh.txt"


def read_msh_wsd(file: LabelFile) -> Records:
    """The label is the term that the file is named for. Sense Mk is the k-th concept of @RELATION."""
    relation = _RELATION.search(file.head)
    if relation is None:
        raise MedglossError(f"{file.source.name}: has no @RELATION line to name its concepts. Add one.")
    concepts = relation[1].split("_")
    term = file.source.relative.stem.removesuffix(_FILE_SUFFIX)
    for number, ended in enumerate(file.source.lines(errors="replace"), 1):
        line = _SPLIT_LETTER.sub(lambda found: found[0].encode("latin-1").decode(), ended).strip()
        place = f"line {number}"
        if not line or line.startswith(("@", "%")):
            continue
        if not (instance := _INSTANCE.fullmatch(line)):
            yield Reject(place, "the line is not a PMID, a quoted text and a sense such as M1")
        elif not 1 <= (sense := int(instance[4])) <= len(concepts):
            yield Reject(place, f"the sense is M{sense}, but @RELATION names {len(concepts)} concepts")
        elif "</e>" not in line or not (marked := _MARKED.fullmatch(instance[3])):
            yield Reject(place, "no term is marked with <e> and </e>")
        else:
            before, target, after = (unescape(_MARK.sub("", part)) for part in marked.groups())
            span = Span(place, len(before), len(before + target), term, concept_ids=[concepts[sense - 1]])
            yield Example(place, before + target + after, [span], source_id=instance[1])
