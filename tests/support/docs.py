"""The docs' fenced blocks, so that a test runs the very text that a reader copies."""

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
