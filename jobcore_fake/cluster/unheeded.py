"""A test's jobcore runs Jobs that a cluster would leave to the built-in controller."""

from collections.abc import Callable, Mapping

from jobcore import JOBS, Json, Resource
from jobcore.model.keys import BUILTIN_MANAGER, DEFAULT_MANAGER, LEDGER, POD_MARKS, PREFIX
from jobcore_fake.api import Objects


def report_unheeded_settings(
    api: Objects, controller_options: Mapping[str, object], caveat: Callable[[str], object]
) -> None:
    def on_write(_: str, __: Resource, ___: Json | None, job: Json | None) -> None:
        if not job or job["spec"].get("managedBy", BUILTIN_MANAGER) != BUILTIN_MANAGER:
            return
        parts = (each.get("metadata") or {} for each in (job, job["spec"]["template"]))
        keys = {key for each in parts for key in each.get("annotations") or ()}
        unheeded = sorted(key for key in keys - POD_MARKS - {LEDGER} if key.startswith(PREFIX))
        for setting in [*unheeded, *(["the policy"] if controller_options.get("policy") else [])]:
            caveat(
                f"a cluster would ignore {setting}, since its built-in controller would run the "
                f"Job: set spec.managedBy to {DEFAULT_MANAGER}"
            )

    # Whoever says which Jobs jobcore takes has made a choice.
    if "managed_by" not in controller_options:
        api.subscribe(JOBS, on_write)
