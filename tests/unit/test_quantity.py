from fractions import Fraction

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.quantity import ZERO, Quantity
from hypothesis import given, settings
from hypothesis import strategies as st

quick = settings(derandomize=True, database=None, deadline=None, max_examples=100)
parse = Quantity.parse

quantities = st.builds(
    lambda number, suffix: parse(f"{number}{suffix}"),
    st.decimals(-5000, 5000, places=3),
    st.sampled_from(["n", "u", "m", "", "k", "M", "G", "Ki", "Mi", "Gi", "Ti", "e2", "E-4"]),
)


@pytest.mark.parametrize(
    ("written", "value", "canonical"),
    [
        ("12000m", 12, "12"),
        ("1000", 1000, "1k"),
        (1500, 1500, "1500"),
        (0.5, Fraction(1, 2), "500m"),
        (0.1, Fraction(1, 10), "100m"),
        (1e16, 10**16, "10P"),
        (".5", Fraction(1, 2), "500m"),
        ("+2.", 2, "2"),
        ("-1.5", Fraction(-3, 2), "-1500m"),
        ("010", 10, "10"),
        ("0Gi", 0, "0"),
        ("1024Mi", 2**30, "1Gi"),
        ("1.5Gi", 3 * 2**29, "1536Mi"),
        ("1.5Ki", 1536, "1536"),
        ("0.5Ki", 512, "512"),
        ("1.1Gi", Fraction(11, 10) * 2**30, "1181116006400m"),
        ("1e3", 1000, "1e3"),
        ("12E2", 1200, "1200"),
        ("1e-2", Fraction(1, 100), "10e-3"),
        ("1E", 10**18, "1E"),
        ("0.1n", Fraction(1, 10**9), "1n"),
        ("9Ei", 2**63 - 1, "9223372036854775807"),
        ("9007199254740993", 2**53 + 1, "9007199254740993"),
    ],
)
def test_value_and_canonical_spelling(written, value, canonical):
    assert (parse(written).value, str(parse(written))) == (value, canonical)


@pytest.mark.parametrize(
    "written",
    [
        *("", ".", "Gi", "1e", "1e1.5", "1e3Ki", "1.2.3", "--1", "0x10", "1\n", " 1", "\N{ARABIC-INDIC DIGIT ONE}"),
        *("1e999999999", "1" * 5000, True, None, [1], {"cpu": 1}, float("nan"), float("inf")),
        pytest.param(10**5000, id="huge"),
    ],
    ids=lambda written: repr(written)[:20],
)
def test_what_is_outside_the_grammar_is_refused_briefly(written):
    with pytest.raises(InvalidInput) as refusal:
        parse(written)
    assert len(str(refusal.value)) < 200


@pytest.mark.parametrize(
    ("written", "likely"),
    [
        ("16GB", "16Gi"),
        ("16 Gi", "16Gi"),
        ("16gi", "16Gi"),
        ("16g", "16Gi"),
        ("512MiB", "512Mi"),
        ("512mb", "512Mi"),
        ("1K", "1Ki"),
        ("500 m", "500m"),
        ("4 cores", "4"),
        ("1_000", "1000"),
    ],
)
def test_a_near_miss_is_refused_with_the_likely_spelling(written, likely):
    with pytest.raises(InvalidInput) as refusal:
        parse(written)
    assert str(refusal.value) == f"{written!r} is not a Kubernetes quantity. Did you mean {likely}?"


def test_spelling_plays_no_part_in_equality_or_order():
    assert len({parse("1Ki"), parse(1024), parse("1024000m")}) == 1
    assert parse("1G") < parse("1Gi") < parse("1.1G")


def test_a_sum_keeps_the_notation_of_its_first_term_that_is_not_zero():
    assert str(ZERO + parse("1Gi") + parse("512Mi") * 2) == "2Gi"


@quick
@given(quantities)
def test_the_canonical_spelling_loses_nothing(quantity):
    assert parse(str(quantity)) == quantity


@quick
@given(quantities, quantities)
def test_arithmetic_is_exact(first, second):
    assert first + second - second == first
    assert 3 * first == first + first + first
