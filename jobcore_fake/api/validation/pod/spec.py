"""A pod spec as a whole."""

from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import entries
from jobcore.validation.names import dns_subdomain, qualified_name
from jobcore_fake.api.validation.fields import (
    LARGEST_INT32,
    check_between,
    check_choice,
    check_grammar,
    check_text,
)
from jobcore_fake.api.validation.pod.containers import check_containers
from jobcore_fake.api.validation.pod.network import check_network
from jobcore_fake.api.validation.pod.operating_system import check_operating_system
from jobcore_fake.api.validation.pod.resources import check_pod_resources
from jobcore_fake.api.validation.pod.scheduling import check_scheduling
from jobcore_fake.api.validation.pod.security import check_pod_security
from jobcore_fake.api.validation.pod.volumes import check_volumes


def check_pod_spec(spec: Json, path: str) -> Errors:
    volumes, errors = check_volumes(spec, path)
    yield from errors
    yield from check_containers(spec, volumes, path)
    yield from check_pod_resources(spec, path)
    yield from check_choice(spec, "restartPolicy", path, ("Always", "OnFailure", "Never"))
    yield from check_network(spec, path)
    yield from check_pod_security(spec, path)
    yield from check_scheduling(spec, path)
    yield from check_operating_system(spec, path)
    yield from check_pod_deadline(spec, path)
    yield from check_grammar(spec, "serviceAccountName", path, dns_subdomain)
    if "runtimeClassName" in spec:
        yield from check_text(spec, "runtimeClassName", path, dns_subdomain)
    for gate, at in entries(spec, "readinessGates", path):
        yield from check_text(gate, "conditionType", at, qualified_name)
    if "ephemeralContainers" in spec:
        detail = "can only be added to a pod that exists"
        yield FieldError.forbidden(f"{path}.ephemeralContainers", detail)


def check_pod_deadline(spec: Json, path: str) -> Errors:
    return check_between(spec, "activeDeadlineSeconds", path, 1, LARGEST_INT32)
