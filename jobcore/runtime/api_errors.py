"""Reading the API server's refusals, and adding a hint where a right or a CRD is missing."""

import re

from jobcore.backend import ApiError
from jobcore.model.resources import Resource
from jobcore.runtime.objects import ObjectKey

# Other groups under k8s.io, such as gateway.networking.k8s.io, come from CRDs.
_BUILT_IN_GROUP = re.compile(
    r"[^.]*|(admissionregistration|apiextensions|apiregistration|authentication|authorization"
    r"|certificates|coordination|discovery|events|flowcontrol\.apiserver|internal\.apiserver"
    r"|networking|node|rbac\.authorization|resource|scheduling|storage|storagemigration)\.k8s\.io"
)
# A quota, an admission policy and a terminating namespace answer 403 too, in other words.
_UNAUTHORIZED = re.compile(r'cannot (\w+) resource "([^"/]+)(/[^"]+)?" in API group "([^"]*)"')
_UNDECODABLE = re.compile(
    "cannot be handled as a|failed to create typed patch object|failed to convert new object"
    "|is invalid: patch: "
)
_QUOTED_OBJECT = re.compile(r'^ "" is invalid: patch: Invalid value: "(?:[^"\\]|\\.)*+": ')


def may_be_custom(resource: Resource) -> bool:
    """Whether a CRD could serve the resource."""
    return not _BUILT_IN_GROUP.fullmatch(resource.group)


def is_malformed(error: Exception) -> bool:
    """Whether the body has an unknown field or a wrong type. For an apply, that is a 500."""
    return isinstance(error, ApiError) and bool(_UNDECODABLE.search(error.message))


def with_hint(error: ApiError, hint: str) -> ApiError:
    return ApiError(error.code, error.reason, f"{error.message}: {hint}", error.details)


def explain_list_error(error: ApiError, resource: Resource, namespace: str | None) -> ApiError:
    """The error of a list or watch, with a hint where we have one."""
    if error.code == 403 and _UNAUTHORIZED.search(error.message):
        role = f"a Role in {namespace}" if namespace else "a ClusterRole"
        return with_hint(error, f"grant list and watch on {resource} with {role}")
    if error.code == 404:
        install = "install its CRD, or " if may_be_custom(resource) else ""
        return with_hint(
            error,
            f"the cluster does not serve {resource.plural} in {resource.api_version}; {install}"
            "compare the group, version and plural with `kubectl api-resources`",
        )
    return error


def explain_write_error(error: ApiError, target: ObjectKey, owner: Resource | None) -> ApiError:
    """The error of a write, with a hint where we have one. `owner` is the target's owner."""
    if error.code == 403 and (right := _missing_right(error.message, target.resource, owner)):
        return with_hint(error, f"grant {right}")
    if quote := _QUOTED_OBJECT.match(error.message):
        # The server quotes the whole patched object, a Secret's data too, ahead of the cause.
        message = f"{target} is invalid: patch: {error.message[quote.end() :]}"
        return ApiError(error.code, error.reason, message)
    return error


def _missing_right(message: str, resource: Resource, owner: Resource | None) -> str | None:
    if denied := _UNAUTHORIZED.search(message):
        verb, plural, subresource, group = denied.groups("")
        return f"{verb} on {plural}{group and '.'}{group}{subresource}"
    # These two come from the admission plugin OwnerReferencesPermissionEnforcement.
    if "a resource you can't set finalizers on" in message:
        return f"update on {owner}/finalizers" if owner else "update on its owner's finalizers"
    if "an ownerRef on a resource you can't delete" in message:
        return f"delete on {resource}"
    return None
