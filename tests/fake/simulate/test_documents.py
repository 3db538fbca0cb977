import codecs
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from jobcore.kubectl_yaml import reader
from jobcore_fake.manifests import MAX_BYTES, ManifestError, read_documents

HEAD = "apiVersion: v1\nkind: Thing\n"
THING = {"apiVersion": "v1", "kind": "Thing", "v": "café ☕"}
TEXTS = [HEAD + "v: café ☕\n", json.dumps(THING, indent="\t", ensure_ascii=False)]


@pytest.fixture(params=["default", "pure Python"])
def _each_parser(request, monkeypatch):
    if request.param != "default":
        monkeypatch.setattr(reader, "_PARSER", yaml.BaseLoader)


def refusal(source):
    with pytest.raises(ManifestError) as caught:
        read_documents(source)
    return str(caught.value)


# The values on the right are those that kubectl 1.34.3 printed.
@pytest.mark.usefixtures("_each_parser")
@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[y, N, yes, Off, oN, tRue, 'yes']", [True, False, True, False, "oN", "tRue", "yes"]),
        ("[~, Null, '']", [None, None, ""]),
        ("[010, 08, 0o17, 0x1F, 0X1F, -0b11, 1_000, +1]", [8, 8, 15, 31, 31, -3, 1000, 1]),
        ("[1e3, 1.0, 1., 1.5, .5, 1_0.5]", [1000, 1, 1, 1.5, 0.5, 10.5]),
        ("99999999999999999999", 1e20),
        ("[1e, _1, =, <<]", ["1e", "_1", "=", "<<"]),
        ("1:30", "1:30"),
        ("2024-01-02", "2024-01-02"),
        ("2024-01-02T03:04:05Z", "2024-01-02T03:04:05Z"),
        ("[!!str 12, !!int '12', !!binary aGk=, !other 12]", ["12", 12, "hi", "12"]),
        ("{1: a, 1.50: c, y: d}", {"1": "a", "1.5": "c", "true": "d"}),
        ("{a: 1, <<: {a: 2, b: 3}}", {"a": 2, "b": 3}),
        ("{<<: [{a: 2}, {a: 3, b: 4}], b: 5}", {"a": 2, "b": 5}),
        ("[&x 1, &x 2, *x]", [1, 2, 2]),
        ("[&x {a: 1}, *x]", [{"a": 1}, {"a": 1}]),
    ],
)
def test_yaml_means_what_it_means_to_kubectl(text, value):
    [document] = read_documents(f"{HEAD}v: {text}")
    assert repr(document["v"]) == repr(value)


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")],
)
def test_encodings_and_line_ends(text, newline, mark, encoding):
    assert read_documents((mark + text.replace("\n", newline)).encode(encoding)) == [THING]


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_another_encoding_is_refused_with_the_cure(text, encoding):
    assert refusal(text.encode(encoding, "replace")).endswith("save the file as UTF-8")


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_line_ends_do_not_reach_a_value(newline):
    [document] = read_documents(f"{HEAD}v: |\n  a\n  b\n".replace("\n", newline))
    assert document["v"] == "a\nb\n"


@pytest.mark.parametrize(
    "source",
    [
        f"---\n{TEXTS[0]}---\n# nothing\n---\n{TEXTS[0]}...\n",
        f"\ufeff{TEXTS[0]}---\n\ufeff{TEXTS[0]}",
        TEXTS[1] * 2,
        f"{TEXTS[1]}\n\ufeff{TEXTS[1]}\n",
        f"{json.dumps(THING)}\n---\n{TEXTS[0]}",
        json.dumps([THING, THING]),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [THING, THING]}),
        json.dumps({"apiVersion": "v1", "kind": "ThingList", "items": [{"v": THING["v"]}] * 2}),
    ],
)
def test_ways_to_hold_two_objects(source):
    assert read_documents(source) == [THING, THING]


def test_json_is_read_as_a_go_program_reads_it():
    source = r'{"apiVersion": "v1", "kind": "A", "v": [1.0, "\ud83d\ude00", "\ud83d"]}'
    assert repr(read_documents(source)[0]["v"]) == repr([1, "😀", "\ufffd"])


@pytest.mark.usefixtures("_each_parser")
@pytest.mark.parametrize(
    ("source", "words"),
    [
        (HEAD + "a: 1\nb: 2\na: 3", 'line 5: duplicate field "a", first given on line 3'),
        (HEAD + HEAD, "put a line of --- between objects"),
        ('{"a": 1, "a": 2}', 'duplicate field "a"'),
        ('{"a": 1,\n "b": [}', "line 2, column 8: not valid JSON"),
        ('{"a": NaN}', "NaN is not a number"),
        ('{"a": ' + "9" * 5000 + "}", "is not a number"),
        (HEAD + "a: .inf", "line 3: .inf is not a number"),
        (HEAD + "a:\n\tb: 1", "line 4 has a tab"),
        (HEAD + "a: {{ .Values.a }}", "line 3 looks like a template"),
        (HEAD + "a: 'open", "not valid YAML"),
        (HEAD + "a: &a [*a]", "line 3: *a names no anchor"),
        (HEAD + "a: &a 1\n---\nb: *a", "line 5: *a names no anchor"),
        (HEAD + "<<: 1", "<< takes a mapping"),
        (HEAD + "a: \0", "line 3: the control character U+0000"),
        (HEAD + "a:\n\xa0\xa0b: 1", "line 4 has a no-break space"),
        (HEAD + "a:\xa01\nb: 2", "line 3 has a no-break space"),
        (f"```yaml\n{HEAD}```", "line 1 is a Markdown fence"),
        ('// a Job\n{\n"a": 1}', "line 1 is a comment"),
        (HEAD + "---\n- 1", "document 2[0]: must be a Kubernetes object"),
        (HEAD.encode() + b"# caf\xe9\n", "line 3: byte 0xe9 is not UTF-8"),
        (codecs.BOM_UTF16_LE + b"a", "is not UTF-16"),
        ("just words", "line 1: found text in place of an object"),
        (HEAD + "---\napiVersion: v1\nKind: Job", "document 2: kind: Required value"),
        ("apiVersion: v1\nkind: List\nitems: [{kind: Job}]", "items[0]: apiVersion: Required"),
        ("apiVersion: v1\nkind: List\nitems: 3", "items: must be a list"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_a_refusal_names_the_cause(source, words):
    assert words in refusal(source)


def test_size_limit():
    assert read_documents(b"#" * MAX_BYTES) == []
    assert refusal(b"#" * (MAX_BYTES + 1)) == "larger than the limit of 4 MiB"


@pytest.mark.parametrize("form", [HEAD + "v: %s", '{"apiVersion": "v1", "kind": "A", "v": %s}'])
def test_nesting_limit(form):
    assert len(read_documents(form % ("[" * 99 + "]" * 99))) == 1
    for depth in (100, 1_000_000):
        assert "limit of 100 levels" in refusal(form % ("[" * depth + "]" * depth))


def test_aliases_count_as_what_they_stand_for():
    def tower(base, storey, height):
        storeys = [f"a{n + 1}: &a{n + 1} [{storey.format(f'*a{n}')}]" for n in range(height)]
        return "\n".join([f"a0: &a0 {base}", *storeys])

    assert "limit of 250,000 values" in refusal(tower("x", "{0}, " * 9, 30))
    assert "limit of 4 MiB" in refusal(tower("x" * 100_000, "{0}, " * 9, 2))
    assert "limit of 100 levels" in refusal(tower("x", "{0}", 101))


PIECES = st.sampled_from(
    [HEAD, *"{}[]:,-?|>\"'#\n\t ", "&a ", "*a", "<<", "!!int ", "!!binary ", "---\n", "0x", "1"]
)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.binary() | st.lists(PIECES | st.text(max_size=2)).map("".join))
def test_any_input_is_read_or_refused(source):
    try:
        documents = read_documents(source)
    except ManifestError:
        return
    assert json.loads(json.dumps(documents, allow_nan=False)) == documents
