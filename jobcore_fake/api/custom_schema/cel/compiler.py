"""Type-checking a schema's rules, which finds a misspelt field before any object exists."""

import json
import re
from contextlib import suppress
from functools import cache, lru_cache

from cel_expr_python import cel  # type: ignore[import-untyped]

from jobcore import Json
from jobcore_fake.api.custom_schema.cel.errors import CannotEvaluate, EvaluationError
from jobcore_fake.api.custom_schema.cel.evaluator import EXTENSIONS, evaluate
from jobcore_fake.api.custom_schema.cel.functions import functions
from jobcore_fake.api.custom_schema.cel.messages import Messages
from jobcore_fake.api.custom_schema.cel.source import literal_arguments, with_own_index_functions
from jobcore_fake.api.custom_schema.nodes import ABSENT, RULES, ValueNode

_NUMBER = "(int|uint|double)"
# The server allows these, and the library cannot be told to.
_ALLOWED = (
    rf"overload for '_[<>]=?_' applied to '\({_NUMBER}, {_NUMBER}\)'"
    r"|overload for 'string' applied to '\((IP|CIDR)\)'"
)
_TRIAL_CALLS = {
    "duration": "duration({})",
    "timestamp": "timestamp({})",
    **{name: f"''.{name}({{}})" for name in ("matches", "find", "findAll")},
}


@lru_cache(maxsize=1024)
def compile_rules(schema_text: str, is_resource: bool) -> dict[tuple[int, str], str]:
    """What is wrong with the schema's own rules, by their position and field.

    The schema comes as JSON for the cache's sake: each test tends to install the same CRDs.
    """
    schema, messages = json.loads(schema_text), Messages()
    kind = messages.type_of(schema, is_resource=is_resource)
    if kind is None:
        return {(0, "rule"): "rule declared on schema that does not support validation rules"}
    pool, problems = messages.pool(), {}

    @cache
    def environment(old_self: str) -> cel.Env:
        variables = [{"name": "self", "type": kind}, {"name": "oldSelf", "type": old_self}]
        config = {"extensions": EXTENSIONS, "functions": _declarations(), "variables": variables}
        return cel.NewEnv(pool, cel.NewEnvConfigFromYaml(json.dumps(config)))

    for position, rule in enumerate(schema[RULES]):
        env = environment(f"optional_type<{kind}>" if rule.get("optionalOldSelf") else kind)
        if problem := _problem(env, rule["rule"], cel.Type.BOOL):
            problems[position, "rule"] = problem
        elif problem := _problem(env, rule.get("messageExpression", "''"), cel.Type.STRING):
            problems[position, "messageExpression"] = problem
    return problems


def _problem(env: cel.Env, source: str, wanted: cel.Type) -> str | None:
    is_rule = wanted == cel.Type.BOOL
    failed = "compilation failed" if is_rule else "messageExpression compilation failed"
    try:
        if env.compile(with_own_index_functions(source)).return_type() != wanted:
            subject = "cel expression" if is_rule else "messageExpression"
            return f"{subject} must evaluate to a {wanted.name().lower()}"
    except RuntimeError as error:
        text = re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$| not found in struct '.*'", "", str(error))
        text = text.replace("LASTINDEXOF", "lastIndexOf").replace("INDEXOF", "indexOf")
        issues = re.split(r"\n(?=ERROR)", text)
        if issues := [each for each in issues if not re.search(_ALLOWED, each)]:
            return f"{failed}: " + "\n".join(issues)
    for name, literal in literal_arguments(source):
        try:
            with suppress(CannotEvaluate):
                evaluate(_TRIAL_CALLS.get(name, "{}").format(literal), ValueNode(None, ABSENT, {}))
        except EvaluationError:
            return f"{failed}: invalid {name} argument: {literal}"
    return None


@cache
def _declarations() -> list[Json]:
    overloads: dict[str, list[Json]] = {}
    for name, is_method, parameters, result, _ in functions():
        receiver = f"{parameters[0]}." if is_method else ""
        call = name.replace(".", r"\.") + f"({','.join(parameters[is_method:])})"
        overloads.setdefault(name, []).append({"signature": receiver + call, "return": result})
    return [{"name": name, "overloads": each} for name, each in overloads.items()]
