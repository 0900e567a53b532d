"""The manual: its examples run and answer as shown, its links lead somewhere, and it is complete.

`manual.py` says what is done with each kind of block.
"""

import os
import re
from pathlib import Path

import pytest
from command_line import ROOT
from manual import FENCE, PAGES, RUNNABLE, Reader, blocks_of

BLOCKS = [block for page in PAGES for block in blocks_of(page)]
MANUAL = "\n".join(page.read_text() for page in PAGES)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def reader_of(build, tmp_path_factory):
    data = Path(os.environ.get("PROVENN_SHARED", ROOT.parent / "shared")).resolve() / "data"
    readers = {}

    def reader_of(page):
        if page not in readers:
            readers[page] = Reader(page, tmp_path_factory.mktemp(page.stem), build, data)
        return readers[page]

    yield reader_of
    for reader in readers.values():
        reader.close()


@pytest.mark.parametrize("block", [b for b in BLOCKS if b.language in RUNNABLE or b.file], ids=str)
def test_block(reader_of, block):
    if left_out := reader_of(block.page).follow(block):
        pytest.skip(f"{block}, in whole or part: {'; '.join(dict.fromkeys(left_out))}")


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("sh", "provenn verify examples/braking.nnet examples/coasts_when_far.vnnlib  # unsat"),
        ("sh", "provenn verify examples/braking.nnet absent.vnnlib"),
        ("sh", "provenn --version  # exit status 2"),
        ("sh", "scripts/build-it"),
        ("console", "$ provenn --name\nProveNN\nand more"),
        ("python", "print('violated')  # holds"),
        ("python", "1 / 0"),
        ("text file=examples/parking.system", "const gust = 0.06"),
    ],
)
def test_an_untrue_block_is_caught(build, tmp_path, language, text):
    page = tmp_path / "page.md"
    page.write_text(f"```{language}\n{text}\n```\n")
    reader = Reader(page, tmp_path, build, tmp_path)
    with pytest.raises(AssertionError):
        reader.follow(*blocks_of(page))
    reader.close()


@each_page
def test_no_command_escapes_the_test(page):
    """A command belongs in a block that runs, or is marked as a pattern with `text`."""
    command = r"(\$ )?(\S*provenn\S*|pip|python3?|(bench|scripts)/\S+) "
    prose = FENCE.sub("", page.read_text())
    assert "```" not in prose, "a fence is indented, or has more than a language and a file"
    assert not re.findall(rf"(?m)^ {{4}}{command}", prose)
    for block in blocks_of(page):
        assert block.language not in ("bash", "shell", "py", "pycon", "c++"), block
        assert block.language or not re.match(command, block.text), block


@each_page
def test_links(page):
    prose = re.sub(r"`[^`]*`", "", FENCE.sub("", page.read_text()))
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", FENCE.sub("", file.read_text()))
            anchors = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
            assert anchor in anchors, f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    assert [page.name for page in others if f"(docs/{page.name})" not in readme.read_text()] == []


def test_every_command_and_option_is_described(provenn):
    commands = re.findall(r"(?m)^  ([a-z-]+)  ", provenn("--help").stdout.split("Subcommands")[1])
    assert "verify" in commands
    missing = [command for command in commands if f"provenn {command} " not in MANUAL]
    for command in commands:
        options = re.findall(r"(?m)^  (?:-\w,)?(--[\w-]+)", provenn(command, "--help").stdout)
        missing += [f"{command} {o}" for o in options if not re.search(rf"{o}(?![\w-])", MANUAL)]
    assert missing == []
