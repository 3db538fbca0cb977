"""The resources that are created but never stored. There is one user, who may do anything."""

from jobcore import Json, Resource
from jobcore_fake.api.errors import bad_request
from jobcore_fake.api.kinds.others import USER
from jobcore_fake.api.schema import as_go_stores, check_schema, prune
from jobcore_fake.api.schema_table import RESOURCES
from jobcore_fake.api.served import BUILT_IN

_REVIEWS = {
    key: served.resource
    for key, served in BUILT_IN.items()
    if RESOURCES[key]["verbs"] == ["create"]
}
_STATUSES: dict[str, Json] = {
    "SelfSubjectAccessReview": {"allowed": True},
    "SelfSubjectReview": {"userInfo": USER},
    "SelfSubjectRulesReview": {
        "resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]}],
        "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}],
    },
}
_WHY_NOT = {
    "Binding": "post it to the pod's binding subresource",
    "TokenReview": "it issues no tokens",
}


def find_review(parts: list[str]) -> Resource | None:
    """The kind of review that a path names, if it names one."""
    is_namespaced = parts[-3:-2] == ["namespaces"]
    root, *api_version = parts[: -3 if is_namespaced else -1] or [""]
    found = _REVIEWS.get(f"{'/'.join(api_version)} {parts[-1]}")
    is_at_home = found and (root, is_namespaced) == (
        "apis" if found.group else "api",
        found.namespaced,
    )
    return found if is_at_home else None


def answer_review(resource: Resource, body: Json) -> Json:
    kind = resource.kind
    if wrong := [str(error) for error in check_schema(resource, body) if error.type != "Unknown"]:
        raise bad_request(f'{kind} in version "v1" cannot be handled as a {kind}: {wrong[0]}')
    review: Json = {"metadata": {}} | prune(resource, body)
    status = _STATUSES.get(kind)
    if kind.endswith("SubjectAccessReview") and "system:masters" in review.get("spec", {}).get(
        "groups", ()
    ):
        status = {"allowed": True}
    if status is None:
        why = _WHY_NOT.get(kind, "it has no RBAC, so it cannot say what another user may do")
        raise bad_request(f"jobcore's fake API server does not support {resource.plural}: {why}")
    types = {"kind": kind, "apiVersion": resource.api_version}
    return as_go_stores(resource, review | types | {"status": status})
