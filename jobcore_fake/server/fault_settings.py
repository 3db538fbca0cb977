"""Fault settings as JSON: the body of `/jobcore/faults`, and the form of `serve`'s flags."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, get_args

from jobcore import Json, Resource
from jobcore.validation.schema import check_types, shape_outlined
from jobcore_fake.api import ApiServer
from jobcore_fake.api.errors import bad_request, not_allowed
from jobcore_fake.faults.base import one_shot
from jobcore_fake.faults.schedule import OneShot
from jobcore_fake.faults.values import Fault, Faults, chances_of, require_among
from jobcore_fake.server.bodies import read_object
from jobcore_fake.server.chaos import PROCESS_FAULTS, HttpChaos
from jobcore_fake.server.messages import HttpRequest, HttpResponse

PATH = ["jobcore", "faults"]

_ONCE: dict[str, Any] = {
    **dict.fromkeys(("fault", "verb", "resource"), "string"),
    "skip": "int32",
    "seconds": "any",
}
_SETTINGS: dict[str, Any] = {
    "faults": {"*": "any"},
    "seed": "int64",
    "client": "string",
    "resources": ["string"],
    "once": [_ONCE],
    "injected": "any",  # Ignored, so that what a GET gave can be sent back.
}


def answer_settings(api: ApiServer, chaos: HttpChaos, request: HttpRequest) -> HttpResponse:
    """PUT or POST replaces the settings, and DELETE stops the faults. Each returns the result."""
    if request.method in ("PUT", "POST"):
        try:
            configure_faults(api, chaos, read_object(request))
        except ValueError as error:
            raise bad_request(str(error)) from None
    elif request.method == "DELETE":
        chaos.calm()
    elif request.method != "GET":
        raise not_allowed()
    return HttpResponse.of(
        {
            "faults": {**chances_of(chaos.faults), "longest": chaos.faults.longest},
            "seed": chaos.seed,
            "client": chaos.client,
            "resources": list(map(str, chaos.resources)),
            "injected": list(map(str, chaos.injected)),
        }
    )


def configure_faults(api: ApiServer, chaos: HttpChaos, settings: Json) -> None:
    """Raises ValueError, and changes nothing, if any setting is wrong."""
    for error in check_types(settings, shape_outlined(_SETTINGS), "settings"):
        raise ValueError(str(error))
    chances = settings.get("faults") or {}
    _require_keys("a setting", settings, _SETTINGS)
    offered = [*(fault for fault in get_args(Fault) if fault not in PROCESS_FAULTS), "longest"]
    # `chaos` refuses the faults of processes itself, and gives the reason.
    _require_keys("a fault", [name for name in chances if name not in PROCESS_FAULTS], offered)
    chaos._replace_settings(
        Faults(**chances),
        [_one_shot(api, each or {}) for each in settings.get("once") or ()],
        seed=settings.get("seed") or 0,
        client=settings.get("client") or "",
        resources=[_find_resource(api, name) for name in settings.get("resources") or ()],
    )


def _one_shot(api: ApiServer, once: Json) -> OneShot:
    _require_keys("a key of `once`", once, _ONCE)
    resource = _find_resource(api, once["resource"]) if once.get("resource") else None
    skip, seconds = once.get("skip", 0), once.get("seconds")
    return one_shot(once.get("fault", ""), once.get("verb"), resource, skip, seconds)


def _require_keys(what: str, given: Collection[str], allowed: Collection[str]) -> None:
    for key in given:
        require_among(what, key, allowed)


def _find_resource(api: ApiServer, name: str) -> Resource:
    for served in api.served():
        if name in (served.resource.plural, str(served.resource), served.singular):
            return served.resource
    raise ValueError(f"no resource is named {name!r}: give one such as pods or jobs.batch")
