"""The manual's pages, and the examples in them."""

import re
import shlex
from itertools import takewhile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(page):
    """The words of each `medgloss` command, up to any redirection."""
    for block in blocks(page, "sh"):
        for line in re.findall(r'^medgloss ((?:"[^"]*"|\\\n|[^\n])*)', block, re.MULTILINE):
            words = shlex.split(line.replace("\\\n", " "), comments=True)
            yield list(takewhile(lambda word: word[0] not in "<>|&", words))
