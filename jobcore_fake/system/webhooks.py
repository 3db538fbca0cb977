"""The fake calls no webhook and evaluates no admission policy, so it refuses what meets one."""

from jobcore import NAMESPACES, ApiError, Json, Resource
from jobcore.model.selector import Selector
from jobcore_fake.api import ApiServer
from jobcore_fake.api.errors import bad_request
from jobcore_fake.api.served import BUILT_IN

_GROUP = "admissionregistration.k8s.io"
_MUTATING, _VALIDATING, _POLICIES, _BINDINGS = (
    BUILT_IN[f"{_GROUP}/v1 {plural}"].resource
    for plural in (
        "mutatingwebhookconfigurations",
        "validatingwebhookconfigurations",
        "validatingadmissionpolicies",
        "validatingadmissionpolicybindings",
    )
)


class AdmissionGuard:
    """It adds no work to a write until the first configuration or binding exists."""

    def __init__(self, api: ApiServer) -> None:
        self._api = api
        self._listening = False
        for resource in (_MUTATING, _VALIDATING, _BINDINGS):
            api.subscribe(resource, self._listen)

    def _listen(self, *_: object) -> None:
        if not self._listening:
            self._listening = True
            self._api.add_admission(self._admit)

    def _admit(self, resource: Resource, obj: Json) -> None:
        if resource.group == _GROUP:
            return
        for configuration in (*self._api.objects(_MUTATING), *self._api.objects(_VALIDATING)):
            for webhook in configuration.get("webhooks", ()):
                rules = {"resourceRules": webhook.get("rules", ())}
                if webhook["failurePolicy"] == "Fail" and self._meets(
                    webhook | rules, resource, obj
                ):
                    message = (
                        f'Internal error occurred: failed calling webhook "{webhook["name"]}": '
                        "jobcore's fake API server calls no webhooks. Leave the configuration out, "
                        "or set its failurePolicy to Ignore"
                    )
                    raise ApiError(500, "InternalError", message)
        for binding in self._api.objects(_BINDINGS):
            spec = binding["spec"]
            policy = self._api.peek(_POLICIES, None, spec["policyName"])
            if policy and "Deny" in spec["validationActions"]:
                constraints = policy["spec"]["matchConstraints"], spec.get("matchResources", {})
                if all(self._meets(each, resource, obj) for each in constraints):
                    raise bad_request(
                        "jobcore's fake API server cannot evaluate ValidatingAdmissionPolicy "
                        f'"{spec["policyName"]}". Leave out its binding '
                        f'"{binding["metadata"]["name"]}", or take Deny from its validationActions'
                    )

    def _meets(self, constraints: Json, resource: Resource, obj: Json) -> bool:
        def covered_by(field: str) -> bool:
            return any(_covers(rule, resource, obj) for rule in constraints.get(field, ()))

        home = self._api.peek(NAMESPACES, None, obj["metadata"].get("namespace", ""))
        selected = {
            "objectSelector": obj,
            "namespaceSelector": obj if resource == NAMESPACES else home,
        }
        return (
            ("resourceRules" not in constraints or covered_by("resourceRules"))
            and not covered_by("excludeResourceRules")
            and all(
                Selector.from_json(constraints.get(field, {})).matches(
                    each["metadata"].get("labels", {})
                )
                for field, each in selected.items()
                if each
            )
        )


def _covers(rule: Json, resource: Resource, obj: Json) -> bool:
    """A rule for one version of a resource is taken to cover the others, as it does by default."""
    name = obj["metadata"]["name"]
    return (
        not {"*", "CREATE"}.isdisjoint(rule["operations"])
        and not {"*", resource.group}.isdisjoint(rule["apiGroups"])
        and not {"*", "*/*", resource.plural, f"{resource.plural}/*"}.isdisjoint(rule["resources"])
        and rule["scope"] in ("*", "Namespaced" if resource.namespaced else "Cluster")
        and name in rule.get("resourceNames", [name])
    )
