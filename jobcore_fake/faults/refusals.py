"""The errors with which faults answer, in the words of a real server."""

from jobcore import ApiError, Resource
from jobcore_fake.api import errors
from jobcore_fake.faults.values import Injection

_RBAC_VERBS = {"apply": "patch", "replace": "update", "update_status": "update"}


def refusal(injection: Injection, resource: Resource) -> ApiError | None:
    """The error, if this fault is one that turns its request away untouched."""
    match injection.fault:
        case "conflict":
            return errors.conflict(resource, injection.name)
        case "throttled":
            message = "Too many requests, please try again later."
            return ApiError(429, "TooManyRequests", message, {"retryAfterSeconds": 1})
        case "server_error":
            return ApiError(500, "InternalError", "etcdserver: leader changed")
        case "quota":
            why = "exceeded quota: injected, requested: pods=1"
            return errors.forbidden(resource, injection.name, why)
        case "forbidden":
            verb = _RBAC_VERBS.get(injection.verb or "", injection.verb)
            target = resource.plural + "/status" * (injection.verb == "update_status")
            denied = f'{verb} resource "{target}" in API group "{resource.group}"'
            why = f'User "jobcore-fake" cannot {denied}'
            return errors.forbidden(resource, injection.name, why)
        case "failed_read":
            return ApiError(503, "ServiceUnavailable", "the server is unable to handle the request")
    return None


def timed_out() -> ApiError:
    return ApiError(504, "Timeout", "Timeout: request did not complete in time")
