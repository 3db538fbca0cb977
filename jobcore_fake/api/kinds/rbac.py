"""Defaults and checks for roles and their bindings. Nothing enforces them."""

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore_fake.api.kinds.kind import path_segment
from jobcore_fake.api.kinds.stored import StoredKind
from jobcore_fake.api.pod_defaults import omit_empty
from jobcore_fake.api.served import BUILT_IN

GROUP = "rbac.authorization.k8s.io"
_GROUP_OF_SUBJECT = {"ServiceAccount": "", "User": GROUP, "Group": GROUP}


def default_role(role: Json, old: Json | None) -> None:
    role["rules"] = [omit_empty(rule) for rule in role.get("rules") or ()] or None


def check_role(role: Json, old: Json | None) -> Errors:
    for position, rule in enumerate(role["rules"] or ()):
        path = f"rules[{position}]"
        if "verbs" not in rule:
            yield FieldError.required(f"{path}.verbs", "verbs must contain at least one value")
        if urls := rule.get("nonResourceURLs"):
            if role["kind"] == "Role":
                detail = "namespaced rules cannot apply to non-resource URLs"
                yield FieldError.invalid(f"{path}.nonResourceURLs", urls, detail)
            if rule.keys() & {"apiGroups", "resources", "resourceNames"}:
                detail = "rules cannot apply to both regular resources and non-resource URLs"
                yield FieldError.invalid(f"{path}.nonResourceURLs", urls, detail)
            continue
        for field, what in (("apiGroups", "api group"), ("resources", "resource")):
            if field not in rule:
                detail = f"resource rules must supply at least one {what}"
                yield FieldError.required(f"{path}.{field}", detail)


def default_binding(binding: Json, old: Json | None) -> None:
    binding["roleRef"] = {"apiGroup": GROUP} | omit_empty(binding.get("roleRef", {}))
    if subjects := binding.pop("subjects", None):
        binding["subjects"] = [
            omit_empty({"apiGroup": _GROUP_OF_SUBJECT.get(each.get("kind", ""))} | omit_empty(each))
            for each in subjects
        ]


def check_binding(binding: Json, old: Json | None) -> Errors:
    role, cluster_wide = binding["roleRef"], binding["kind"] == "ClusterRoleBinding"
    if role["apiGroup"] != GROUP:
        yield FieldError.unsupported("roleRef.apiGroup", role["apiGroup"], [GROUP])
    kinds = ["ClusterRole"] if cluster_wide else ["Role", "ClusterRole"]
    if role.get("kind") not in kinds:
        yield FieldError.unsupported("roleRef.kind", role.get("kind", ""), kinds)
    if "name" not in role:
        yield FieldError.required("roleRef.name")
    for position, subject in enumerate(binding.get("subjects", ())):
        yield from _check_subject(subject, f"subjects[{position}]", cluster_wide)
    if old and role != old["roleRef"]:
        yield FieldError.invalid("roleRef", role, "cannot change roleRef")


def _check_subject(subject: Json, path: str, cluster_wide: bool) -> Errors:
    kind, group = subject.get("kind", ""), subject.get("apiGroup", "")
    if "name" not in subject:
        yield FieldError.required(f"{path}.name")
    if kind not in _GROUP_OF_SUBJECT:
        yield FieldError.unsupported(f"{path}.kind", kind, _GROUP_OF_SUBJECT)
    elif group != _GROUP_OF_SUBJECT[kind]:
        yield FieldError.unsupported(f"{path}.apiGroup", group, [_GROUP_OF_SUBJECT[kind]])
    if kind == "ServiceAccount" and cluster_wide and "namespace" not in subject:
        yield FieldError.required(f"{path}.namespace")


class _RbacKind(StoredKind):
    def check_name(self, name: str) -> tuple[str, ...]:
        return path_segment(name)

    def prepare(self, obj: Json, old: Json | None) -> None:
        (default_binding if "Binding" in obj["kind"] else default_role)(obj, old)

    def check(self, obj: Json, old: Json | None) -> Errors:
        return (check_binding if "Binding" in obj["kind"] else check_role)(obj, old)


RBAC_KINDS = [
    type(each.resource.kind, (_RbacKind,), {"served": each})
    for each in BUILT_IN.values()
    if each.resource.group == GROUP
]
