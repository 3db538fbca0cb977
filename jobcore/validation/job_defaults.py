"""What the API server fills in when a Job is created."""

from typing import Any

from jobcore.model.keys import CONTROLLER_UID, JOB_NAME
from jobcore.model.wire import Json


def default_job_spec(spec: Json) -> Json:
    """A copy with the API server's defaults, sharing the template. The selector is not generated.

    A value of the wrong type is left for `validate_job_spec` to report.
    """
    if not isinstance(spec, dict):
        return spec
    given = {key: value for key, value in spec.items() if value is not None}
    defaults: Json = {
        "parallelism": 1,
        "backoffLimit": 2**31 - 1 if "backoffLimitPerIndex" in given else 6,
        "manualSelector": False,
        "completionMode": "NonIndexed",
        "suspend": False,
        "podReplacementPolicy": "Failed" if "podFailurePolicy" in given else "TerminatingOrFailed",
    }
    if "parallelism" not in given:
        defaults["completions"] = 1
    if "podFailurePolicy" in given:
        given["podFailurePolicy"] = _default_failure_policy(given["podFailurePolicy"])
    return defaults | given


def _default_failure_policy(policy: Any) -> Any:
    if not isinstance(policy, dict) or not isinstance(policy.get("rules"), list):
        return policy
    return {**policy, "rules": [_default_failure_rule(rule) for rule in policy["rules"]]}


def _default_failure_rule(rule: Any) -> Any:
    if not isinstance(rule, dict) or not isinstance(rule.get("onPodConditions"), list):
        return rule
    patterns = [
        {**each, "status": "True"}
        if isinstance(each, dict) and each.get("status") in (None, "")
        else each
        for each in rule["onPodConditions"]
    ]
    return {**rule, "onPodConditions": patterns}


def generated_labels(name: str, uid: str) -> dict[str, str]:
    """What ties a Job's pods to it, unless it has a manual selector."""
    return {"controller-uid": uid, "job-name": name, CONTROLLER_UID: uid, JOB_NAME: name}


def with_generated_selector(spec: Json, name: str, uid: str, *, overwrite: bool = False) -> Json:
    """The spec with the selector and pod labels that the API server generates.

    A copy of another Job still has that Job's labels. The server keeps them and then refuses the
    copy. With `overwrite` they are replaced.
    """
    meta = spec["template"].get("metadata", {})
    given, generated = meta.get("labels", {}), generated_labels(name, uid)
    labels = dict(sorted((given | generated if overwrite else generated | given).items()))
    selector = {} if overwrite else spec.get("selector", {})
    matching = {CONTROLLER_UID: uid} | selector.get("matchLabels", {})
    return spec | {
        "template": spec["template"] | {"metadata": meta | {"labels": labels}},
        "selector": selector | {"matchLabels": matching},
    }
