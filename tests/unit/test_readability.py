"""Habits that make code short and hard to read, looked for in every file under plugins/."""

import ast
import re
from functools import cache
from pathlib import Path

import pytest

PLUGINS = Path(__file__).parents[2] / "plugins"
BOOLEAN_NAME = re.compile(r"_*(is|has|was|are|can|may|should)_\w+")
BOOLEAN_FUNCTIONS = {"bool", "any", "all", "isinstance", "startswith", "endswith"}
# A docstring that opens so, or with an argument's name, has not said what the thing is or does.
FOOTNOTE_OPENING = re.compile(r"(It|Also|None|As|Without|Empty)\b|`\w+`")


def is_boolean(node, annotated):
    match node:
        case ast.Compare() | ast.UnaryOp(op=ast.Not()) | ast.Constant(value=bool()):
            return True
        case ast.BoolOp(values=values):
            return is_boolean(values[-1], annotated)
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name in BOOLEAN_FUNCTIONS or is_boolean(node.func, annotated)
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name in annotated or BOOLEAN_NAME.fullmatch(name) is not None
    return False


def names_annotated_as_bool(nodes):
    for node in nodes:
        match node:
            case (
                ast.arg(arg=name, annotation=ast.Name(id="bool"))
                | ast.AnnAssign(target=ast.Name(id=name), annotation=ast.Name(id="bool"))
                | ast.FunctionDef(name=name, returns=ast.Name(id="bool"))
            ):
                yield name


def products_with_a_boolean(nodes):
    annotated = {*names_annotated_as_bool(nodes)}
    for node in nodes:
        match node:
            case ast.BinOp(left, ast.Mult(), right) | ast.AugAssign(left, ast.Mult(), right):
                if is_boolean(left, annotated) or is_boolean(right, annotated):
                    yield node


def nested_conditionals(nodes):
    for node in nodes:
        if isinstance(node, ast.IfExp) and any(isinstance(each, ast.IfExp) for each in [*ast.walk(node)][1:]):
            yield node


def docstrings_that_open_like_a_footnote(nodes):
    """Look at every string that stands alone, so at the docstrings of attributes too."""
    for node in nodes:
        match node:
            case ast.Expr(value=ast.Constant(value=str(text))) if FOOTNOTE_OPENING.match(text.lstrip()):
                yield node


@cache
def nodes_by_file():
    return {path: [*ast.walk(ast.parse(path.read_text()))] for path in sorted(PLUGINS.rglob("*.py"))}


@pytest.mark.parametrize("find", [products_with_a_boolean, nested_conditionals, docstrings_that_open_like_a_footnote])
def test_the_plugins_have_no(find):
    assert nodes_by_file()
    found = [
        f"{path.relative_to(PLUGINS.parent)}:{node.lineno}: {ast.unparse(node)[:80]}"
        for path, nodes in nodes_by_file().items()
        for node in find(nodes)
    ]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("find", "bad", "good"),
    [
        (products_with_a_boolean, "[fault] * (key in seen)", "[fault] * len(seen)"),
        (products_with_a_boolean, "'s' * bool(rest)", "'s' * int(rest)"),
        (products_with_a_boolean, "(not quiet) * words", "-count * words"),
        (products_with_a_boolean, "suppress(*[Forbidden] * self.is_by_name)", "size * self.issues"),
        (products_with_a_boolean, "size *= wide and a > b", "size *= a > b and wide or 1"),
        (products_with_a_boolean, "def f(force: bool): ['-f'] * force", "def f(force: int): ['-f'] * force"),
        (nested_conditionals, "a if b else c if d else e", "(a if b else c), (d if e else f)"),
        (nested_conditionals, "f(a if b else c) if d else e", "f(a if b else c)"),
        (docstrings_that_open_like_a_footnote, "def f(): 'Also returns x.'", "def f(): 'Assign x. Also y.'"),
        (docstrings_that_open_like_a_footnote, "x: int\n'None if unknown.'", "x = 'None if unknown.'"),
        (docstrings_that_open_like_a_footnote, "def f(x): '`x` is by host.'", "def f(x): 'Iterate over `x`.'"),
    ],
)
def test_each_habit_is_recognised(find, bad, good):
    assert len([*find([*ast.walk(ast.parse(bad))])]) == 1
    assert not [*find([*ast.walk(ast.parse(good))])]
