"""The answers to `kubectl auth can-i` and `whoami`: there is one user, who may do anything."""

from jobcore import Json, Resource

_AUTHORIZATION = "authorization.k8s.io"


def _review(group: str, kind: str) -> Resource:
    return Resource(group, "v1", f"{kind.lower()}s", kind, namespaced=False)


REVIEWS: dict[Resource, Json] = {
    _review(_AUTHORIZATION, "SelfSubjectAccessReview"): {"allowed": True},
    _review(_AUTHORIZATION, "SelfSubjectRulesReview"): {
        "resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]}],
        "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}],
        "incomplete": False,
    },
    _review("authentication.k8s.io", "SelfSubjectReview"): {
        "userInfo": {
            "username": "jobcore-fake",
            "groups": ["system:masters", "system:authenticated"],
        }
    },
}
"""The status that answers each kind of review. Reviews are created, but never stored."""


def find_review(parts: list[str]) -> Resource | None:
    """The kind of review that a path names, if it names one."""
    return next((r for r in REVIEWS if parts == ["apis", r.group, r.version, r.plural]), None)


def answer_review(resource: Resource, body: Json) -> Json:
    types = {"kind": resource.kind, "apiVersion": resource.api_version, "metadata": {}}
    return body | types | {"status": REVIEWS[resource]}
