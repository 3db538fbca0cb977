"""A pod's containers and init containers."""

from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_present, entries
from jobcore.validation.names import dns_label
from jobcore_fake.api.validation.fields import (
    check_choice,
    check_required,
    check_unique,
    given,
)
from jobcore_fake.api.validation.pod.environment import check_environment
from jobcore_fake.api.validation.pod.mounts import check_mounts
from jobcore_fake.api.validation.pod.network import check_ports
from jobcore_fake.api.validation.pod.probes import PROBES, check_hooks, check_probes
from jobcore_fake.api.validation.pod.resources import check_container_resources
from jobcore_fake.api.validation.pod.restarts import check_restarts
from jobcore_fake.api.validation.pod.security import check_container_security

_MESSAGE_POLICIES = ("File", "FallbackToLogsOnError")
_PULL_POLICIES = ("Always", "IfNotPresent", "Never")


def check_containers(spec: Json, volumes: dict[str, Json], path: str) -> Errors:
    yield from check_present(spec, "containers", path)
    names: set[str] = set()
    for field in ("containers", "initContainers"):
        for container, at in entries(spec, field, path):
            yield from _check_container(container, spec, volumes, at)
            yield from check_unique(container["name"], names, f"{at}.name")
            sidecar = field == "initContainers" and container.get("restartPolicy") == "Always"
            yield from check_restarts(container, at, sidecar=sidecar)
            if field == "containers" or sidecar:
                yield from check_hooks(container, spec["terminationGracePeriodSeconds"], at)
                yield from check_probes(container, at)
            else:
                yield from _check_runs_once(container, at)


def _check_container(container: Json, spec: Json, volumes: dict[str, Json], path: str) -> Errors:
    yield from check_required(container, "name", path, dns_label)
    yield from check_present(container, "image", path)
    yield from check_choice(container, "terminationMessagePolicy", path, _MESSAGE_POLICIES)
    yield from check_ports(container, path)
    yield from check_environment(container, path)
    yield from check_mounts(container, volumes, path)
    yield from check_choice(container, "imagePullPolicy", path, _PULL_POLICIES)
    yield from check_container_resources(container, spec, path)
    yield from check_container_security(container, spec, path)


def _check_runs_once(container: Json, path: str) -> Errors:
    for field in given(container, ("lifecycle", *PROBES)):
        detail = "may not be set for init containers without restartPolicy=Always"
        yield FieldError.forbidden(f"{path}.{field}", detail)
