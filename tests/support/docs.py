"""The docs' examples, so that a test runs the very text that a reader copies."""

import functools
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
_BLOCK = re.compile(
    r"^(?: *<!-- example: (?P<name>\S+) -->\n)?(?P<fence> *```+)(?P<language>\w*)\n(?P<text>.*?)^(?P=fence)$",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Block:
    page: str
    name: str | None
    language: str
    text: str


def pages():
    return sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("roles/*/README.md")])


@functools.cache
def blocks():
    return [
        Block(str(page.relative_to(ROOT)), found["name"], found["language"], textwrap.dedent(found["text"]))
        for page in pages()
        for found in _BLOCK.finditer(page.read_text())
    ]


def example(name):
    """The text of the fenced block that follows `<!-- example: name -->`."""
    found = [block for block in blocks() if block.name == name]
    assert len(found) == 1, f"the docs have {len(found)} examples named {name}: {[block.page for block in found]}"
    return found[0].text


def commands(name):
    """The commands of a console block, without their prompts."""
    return [command.removeprefix("$ ") for command in re.split(r"(?<!\\)\n", example(name).strip())]


def prose(page):
    return _BLOCK.sub("", page.read_text())


def code_spans():
    """What stands between backticks outside the fences, on any page."""
    return {" ".join(span.split()) for page in pages() for span in re.findall(r"`([^`]+)`", prose(page))}


def inline(command):
    """A command, or part of one, that stands in a sentence or a table."""
    assert command in code_spans(), f"no page says `{command}`"
    return command


def first_column(page, heading=None):
    """The first cell of each row of the table under that heading, or of a page's only table."""
    text = prose(ROOT / "docs" / page)
    section = text.partition(f"## {heading}\n")[2].partition("\n## ")[0] if heading else text
    return [cell.strip("`") for cell in re.findall(r"^\| (.+?) \|", section, re.MULTILINE)[1:]]
