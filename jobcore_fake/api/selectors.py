"""Label and field selectors, as a request spells them."""

import re
from collections.abc import Callable, Mapping
from operator import gt, lt
from typing import Any, TypeAlias

from jobcore import Json
from jobcore.model.selector import Requirement
from jobcore.validation.names import label_value, qualified_name
from jobcore_fake.api.errors import bad_request

Filter: TypeAlias = Callable[[Json], bool]
FieldLabels: TypeAlias = Mapping[str, tuple[str, str]]
"""For each field that can be selected on: its dotted path, and what it reads as when absent."""

_WORD = r"[^\s,()=!<>]"
_LABEL_TERM = re.compile(
    rf"\s*+(?:!\s*+(?P<absent>{_WORD}++)|(?P<key>{_WORD}++)(?:"
    rf"\s*+(?P<operator>==|!=|[=<>])\s*+(?P<value>{_WORD}*+)"
    r"|\s++(?P<membership>in|notin)\s*+\((?P<values>[^()]*+)\))?)\s*+(?:,(?!\Z)|\Z)"
)
_FIELD_TERMS = re.compile(r"(?:[^\\,]|\\.?)++", re.DOTALL)
_FIELD_TERM = re.compile(r"(.*?)(!=|==|=)((?:[^\\=]|\\[\\,=])*+)", re.DOTALL)
_INTEGER = re.compile("[0-9]{1,18}")


def parse_filter(labels: str, fields: str, selectable: FieldLabels) -> Filter | None:
    """A test for the objects that both selectors match, or None if all do."""
    tests = [
        *_label_tests(labels.strip()),
        *(_field_test(term, fields, selectable) for term in _FIELD_TERMS.findall(fields)),
    ]
    if len(tests) > 1:
        return lambda obj: all(test(obj) for test in tests)
    return tests[0] if tests else None


def _label_tests(selector: str) -> list[Filter]:
    tests, position = [], 0
    while position < len(selector):
        term = _LABEL_TERM.match(selector, position)
        if not term:
            raise bad_request(
                f"unable to parse requirement: found '{selector[position:]}', expected: key, !key, "
                "key=value, key!=value, key in (values) or key notin (values)"
            )
        tests.append(_label_test(term))
        position = term.end()
    return tests


def _label_test(term: re.Match[str]) -> Filter:
    key, operator = term["absent"] or term["key"], term["operator"] or term["membership"]
    values = tuple(each.strip() for each in (term["value"] or term["values"] or "").split(","))
    for text, problems in ((key, qualified_name(key)), *((v, label_value(v)) for v in values)):
        if problems:
            raise bad_request(
                f'unable to parse requirement: Invalid value: "{text}": {"; ".join(problems)}'
            )
    if operator in ("<", ">"):
        return _comparison(key, lt if operator == "<" else gt, values[0])
    if operator:
        requirement = Requirement(key, "NotIn" if operator in ("!=", "notin") else "In", values)
    else:
        requirement = Requirement(key, "DoesNotExist" if term["absent"] else "Exists")
    return lambda obj: requirement.matches(obj["metadata"].get("labels", {}))


def _comparison(key: str, compare: Callable[[int, int], bool], bound: str) -> Filter:
    if not _INTEGER.fullmatch(bound):
        raise bad_request(
            f'unable to parse requirement: values[0]: Invalid value: "{bound}": '
            "for 'Gt', 'Lt' operators, the value must be an integer"
        )

    def test(obj: Json) -> bool:
        value = obj["metadata"].get("labels", {}).get(key, "")
        return bool(_INTEGER.fullmatch(value)) and compare(int(value), int(bound))

    return test


def _field_test(text: str, selector: str, selectable: FieldLabels) -> Filter:
    term = _FIELD_TERM.fullmatch(text)
    if not term:
        raise bad_request(f"invalid selector: '{selector}'; can't understand '{text}'")
    if term[1] not in selectable:
        raise bad_request(f"field label not supported: {term[1]}")
    path, absent = selectable[term[1]]
    steps, wanted, equal = path.split("."), re.sub(r"\\(.)", r"\1", term[3]), term[2] != "!="

    def test(obj: Json) -> bool:
        value: Any = obj
        for step in steps:
            value = value.get(step) if isinstance(value, dict) else None
        if not isinstance(value, str):
            value = absent if value is None else str(value).lower()
        return bool(value == wanted) == equal

    return test
