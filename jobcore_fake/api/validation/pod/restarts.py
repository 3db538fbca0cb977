"""A container's own restart policy and rules, which Kubernetes accepts by default from 1.35."""

from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import entries
from jobcore_fake.api.validation.fields import check_option

_MOST_RULES = 20
_MOST_EXIT_CODES = 255


def check_restarts(container: Json, path: str, *, sidecar: bool) -> Errors:
    rules, at = container.get("restartPolicyRules", ()), f"{path}.restartPolicyRules"
    if rules and sidecar:
        detail = "restartPolicyRules are not allowed for init containers with restart policy Always"
        yield FieldError.forbidden(at, detail)
        return
    if rules and "restartPolicy" not in container:
        detail = "must specify restartPolicy when restart rules are used"
        yield FieldError.required(f"{path}.restartPolicy", detail)
    yield from check_option(container, "restartPolicy", path, ("Always", "Never", "OnFailure"))
    if len(rules) > _MOST_RULES:
        yield FieldError.too_long(at, _MOST_RULES)
    for rule, rule_path in entries(container, "restartPolicyRules", path):
        yield from _check_rule(rule, rule_path)


def _check_rule(rule: Json, path: str) -> Errors:
    yield from check_option({"action": ""} | rule, "action", path, ("Restart",))
    if "exitCodes" not in rule:
        yield FieldError.required(f"{path}.exitCodes", "must be specified")
        return
    codes, at = {"operator": ""} | rule["exitCodes"], f"{path}.exitCodes"
    yield from check_option(codes, "operator", at, ("In", "NotIn"))
    if len(codes.get("values", ())) > _MOST_EXIT_CODES:
        yield FieldError.too_long(f"{at}.values", _MOST_EXIT_CODES)
