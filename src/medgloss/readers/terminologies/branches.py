"""Semantic types for an ontology, which has none of its own: the top branches of its hierarchy."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

# Roots that only hold the real branches together.
_PLACEHOLDERS = {"all", "entity", "root", "thing"}
# A file with more terms at its top than this is flat or an extract, so those terms are no branches.
_MAX_TOPS = 25
_MAX_SHARE_OF_TOPS = 0.02


def branch_types(
    namespaces: Mapping[str, str], labels: Mapping[str, str], parents: Iterable[tuple[str, str]]
) -> list[tuple[str, str]]:
    """Pair each term of `namespaces` with the name of each branch that it is in, or else with its namespace.

    Only links within one id prefix count, so that an imported upper ontology does not hide the branches.
    """
    children: defaultdict[str, list[str]] = defaultdict(list)
    for term, parent in parents:
        if parent in namespaces and parent != term and _prefix(parent) == _prefix(term):
            children[parent].append(term)
    below = {term for terms in children.values() for term in terms}
    roots = [term for term in namespaces if term not in below]
    placeholders = [root for root in roots if root in children and labels[root].casefold() in _PLACEHOLDERS]

    tops: defaultdict[str, list[str]] = defaultdict(list)
    for root in roots:
        tops[_prefix(root)] += children[root] if root in placeholders else [root]
    types = [(root, labels[root]) for root in placeholders]
    for terms in tops.values():
        if len(terms) <= max(_MAX_TOPS, _MAX_SHARE_OF_TOPS * len(namespaces)):
            branches = [top for top in terms if top in children or top in below]
            largest_first = sorted(
                ((top, _descendants(top, children)) for top in branches), key=lambda b: -len(b[1])
            )
            types += [(term, labels[top]) for top, members in largest_first for term in members]
    typed = {term for term, _ in types}
    return types + [(term, space) for term, space in namespaces.items() if space and term not in typed]


def _descendants(top: str, children: Mapping[str, list[str]]) -> set[str]:
    found, level = {top}, {top}
    while level := {child for term in level for child in children.get(term, ())} - found:
        found |= level
    return found


def _prefix(term: str) -> str:
    return term.rpartition(":")[0]
