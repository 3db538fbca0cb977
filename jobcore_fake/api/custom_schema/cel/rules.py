"""Running a schema's rules on a value, and wording their failures."""

from collections.abc import Iterable

from jobcore import ApiError, Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore_fake.api.custom_schema.cel.errors import CannotEvaluate, EvaluationError
from jobcore_fake.api.custom_schema.cel.source import has_library, uses_old_self
from jobcore_fake.api.custom_schema.field_paths import resolve
from jobcore_fake.api.custom_schema.nodes import (
    ABSENT,
    LIST_TYPE,
    NO_FIELD,
    RULES,
    ValueNode,
    identity,
    is_unchanged,
    join,
    uses,
)
from jobcore_fake.api.errors import bad_request

_LONGEST_MESSAGE = 5 * 1024


def check_rules(nodes: Iterable[ValueNode], *, whole_object: bool = False) -> Errors:
    """Raises ApiError at a rule that cannot be evaluated here. Only a whole object ratchets."""
    for node in nodes:
        for rule in node.schema.get(RULES, ()) if node.value is not None else ():
            has_old = node.old is not ABSENT and node.old is not None
            if has_old or rule.get("optionalOldSelf") or not uses_old_self(rule["rule"]):
                try:
                    yield from _check_rule(rule, node, ratchets=whole_object)
                except CannotEvaluate as reason:
                    raise _refusal(rule, node, reason) from None


def _refusal(rule: Json, node: ValueNode, reason: CannotEvaluate) -> ApiError:
    """Not a 422: a test that expects the rule to refuse an object must not pass either."""
    return bad_request(
        f"jobcore's fake API server cannot evaluate the CEL rule `{rule['rule'].strip()}` of "
        f"{node.path or 'this object'}: {reason}"
    )


def _evaluate(source: str, node: ValueNode, *, optional: bool = False) -> object:
    # The commonest rule, which the manual's own example has, mostly needs no library.
    if source.strip() in ("self == oldSelf", "oldSelf == self") and not optional:
        if identity(node.value) == identity(node.old):
            return True
        # Two spellings of a time, or two orders of a set, may still be equal.
        if not uses(node.schema, "format") and not uses(node.schema, LIST_TYPE):
            return False
    if not has_library():
        raise CannotEvaluate("CEL needs an extra: pip install 'jobcore[cel]'")
    from jobcore_fake.api.custom_schema.cel.evaluator import evaluate

    return evaluate(source, node, optional_old_self=optional)


def _check_rule(rule: Json, node: ValueNode, *, ratchets: bool) -> Errors:
    kind, label = node.schema.get("type", ""), (rule.get("message") or rule["rule"]).strip()
    try:
        if _evaluate(rule["rule"], node, optional=rule.get("optionalOldSelf", False)) is True:
            return
    except EvaluationError as error:
        detail = f"{error} evaluating rule: {label}"
        if str(error).startswith("no such overload"):
            mismatch = "call arguments did not match a supported operator, function or macro"
            detail = f"'{error}': {mismatch} signature for rule: {label}"
        yield FieldError.invalid(node.path or NO_FIELD, kind, detail)
        return
    if ratchets and not uses_old_self(rule["rule"]) and _is_ratcheted(node):
        return
    try:
        path = join(node.path, resolve(rule.get("fieldPath", ""), node.schema)[0]) or NO_FIELD
    except ValueError:
        return  # A default is being checked, and the CRD is about to be refused for this path.
    detail = _computed_message(rule, node) or "failed rule: " * ("message" not in rule) + label
    match rule.get("reason"):
        case "FieldValueForbidden":
            yield FieldError.forbidden(path, detail)
        case "FieldValueRequired":
            yield FieldError.required(path, detail)
        case "FieldValueDuplicate":
            yield FieldError(path, "Duplicate", value=kind)
        case _:
            yield FieldError.invalid(path, kind, detail)


def _is_ratcheted(node: ValueNode) -> bool:
    """A value with no previous version is forgiven if the nearest one around it is unchanged."""
    if node.path in ("apiVersion", "kind"):
        return False
    while node.old is ABSENT and node.parent:
        node = node.parent
    return is_unchanged(node.value, node.old, node.schema)


def _computed_message(rule: Json, node: ValueNode) -> str:
    """Empty if the server would fall back on the rule's plain message."""
    if "messageExpression" not in rule:
        return ""
    try:
        result = _evaluate(rule["messageExpression"], node)
    except EvaluationError:
        return ""
    message = result.strip() if isinstance(result, str) else ""
    return "" if "\n" in message or len(message) > _LONGEST_MESSAGE else message
