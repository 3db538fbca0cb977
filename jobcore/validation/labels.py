"""Checks on labels and label selectors."""

from collections.abc import Mapping

from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.names import invalid, label_value, qualified_name


def check_labels(labels: Mapping[str, str], path: str) -> Errors:
    for key, value in labels.items():
        if problems := qualified_name(key):
            yield from invalid(path, key, problems)
        if problems := label_value(value):
            yield from invalid(path, value, problems)


def check_selector(selector: Json, path: str) -> Errors:
    yield from check_labels(selector.get("matchLabels") or {}, f"{path}.matchLabels")
    for position, requirement in enumerate(selector.get("matchExpressions") or ()):
        at = f"{path}.matchExpressions[{position}]"
        operator, values = requirement.get("operator") or "", requirement.get("values") or ()
        if operator in ("In", "NotIn"):
            if not values:
                detail = "must be specified when `operator` is 'In' or 'NotIn'"
                yield FieldError.required(f"{at}.values", detail)
        elif operator not in ("Exists", "DoesNotExist"):
            yield FieldError.invalid(f"{at}.operator", operator, "not a valid selector operator")
        elif values:
            detail = "may not be specified when `operator` is 'Exists' or 'DoesNotExist'"
            yield FieldError.forbidden(f"{at}.values", detail)
        key = requirement.get("key") or ""
        yield from invalid(f"{at}.key", key, qualified_name(key))
        for index, value in enumerate(values):
            yield from invalid(f"{at}.values[{index}]", value, label_value(value))
