"""The manual's commands are ones that the CLI takes, and its links lead somewhere."""

import re
import shlex
from itertools import takewhile
from pathlib import Path

import pytest
import typer

from medgloss.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands(page):
    for block in re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        for line in re.findall(r'^medgloss ((?:"[^"]*"|\\\n|[^\n])*)', block, re.MULTILINE):
            words = shlex.split(line.replace("\\\n", " "), comments=True)
            yield list(takewhile(lambda word: word[0] not in "<>|&", words))


@pytest.fixture(scope="module")
def root():
    return typer.main.get_command(app)


def parse(command, words):
    while words and words[0] in getattr(command, "commands", ()):
        command, words = command.commands[words[0]], words[1:]
    assert not (words and hasattr(command, "commands")) or words[0].startswith("-"), words[0]
    command.make_context("medgloss", words)


@each_page
def test_every_command_parses(root, page):
    for words in commands(page):
        parse(root, words)


def test_the_check_sees_commands_and_refuses_a_wrong_one(root):
    assert ["learn"] in commands(PAGES[0])
    with pytest.raises(Exception, match="--hours"):
        parse(root, ["learn", "--hours", "1"])


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings], (
                path
            )
