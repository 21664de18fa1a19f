import json

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.documents import parse_mapping, read_data_file
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._helm.static_chart import as_unambiguous_yaml
from hypothesis import given
from hypothesis import strategies as st

ALIAS_BOMB = "a0: &a0 [" + "x" * 100 + "]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", {}),
        ("---\na: 1\n---\n# the end\n", {"a": 1}),
        ("a: '{{ 7 * 7 }}'", {"a": "{{ 7 * 7 }}"}),
        ('{\n\t"a": "\\ud83d\\ude00"\n}', {"a": "\N{GRINNING FACE}"}),
        ("day: 2024-01-31\nports: 22:22\nsign: =", {"day": "2024-01-31", "ports": "22:22", "sign": "="}),
        ("80: http\non: push", {"80": "http", "on": "push"}),
        ("base: &b {a: 1, b: 2}\nmine: {<<: *b, b: 3}", {"base": {"a": 1, "b": 2}, "mine": {"a": 1, "b": 3}}),
    ],
)
def test_data_is_read_as_written(text, expected):
    assert parse_mapping(text, "file") == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("a: 1\nb:\n  c: 1\n  c: 2", r"'c' twice in one mapping \(from line 3\)"),
        ('{"a": 1, "a": 2}', "'a' twice"),
        ("a: 1\n---\nb: 2", "2 YAML documents"),
        ("- a", "Give a mapping"),
        ("a: 1\n\tb: 2", "not valid YAML or JSON: .* on line 2"),
        ("a:\N{NO-BREAK SPACE}1\nb: 2", "Line 1 has a no-break space"),
        ("a: {{ b }}", "in quotes"),
        ("a: {<<: 1}", "Merge only mappings"),
        ("a: !!python/name:os.getcwd", "not valid YAML"),
        ("a: !!binary /w==", "only Unicode text"),
        ("a: .nan", "finite numbers"),
        ('{"a": "\\ud83d"}', "only Unicode text"),
        ("a: &a [*a]", "not valid YAML"),
        pytest.param("a: " + "[" * 2000 + "]" * 2000, "too deeply", id="deep"),
        pytest.param(ALIAS_BOMB, "over 16 MiB", id="aliases"),
    ],
)
def test_doubtful_text_is_refused(text, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        parse_mapping(text, "file")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_a_file_can_be_in_any_marked_encoding(tmp_path, encoding):
    (tmp_path / "job.yml").write_bytes("subject: Zoë\r\n".encode(encoding))

    assert read_data_file(str(tmp_path / "job.yml"), "job_file") == {"subject": "Zoë"}


def test_an_unmarked_encoding_is_not_guessed(tmp_path):
    (tmp_path / "job.yml").write_bytes("id: a\nsubject: Zoë\n".encode("cp1252"))

    with pytest.raises(InvalidInput, match=r"not UTF-8 text \(line 2\)"):
        read_data_file(str(tmp_path / "job.yml"), "job_file")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InvalidInput, match=r"job_file .*absent\.yml cannot be read: No such file"):
        read_data_file(str(tmp_path / "absent.yml"), "job_file")


@given(st.dictionaries(st.text(), st.text() | st.integers() | st.booleans() | st.lists(st.text()), min_size=1))
def test_what_is_written_for_helm_reads_back_the_same(document):
    text = as_unambiguous_yaml([document])

    assert text.isascii()
    assert json.dumps(parse_mapping(text, "text")) == json.dumps(document)
