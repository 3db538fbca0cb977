"""What to do about a request that the server refuses because of how things are set up."""

from jobcore.backend import ApiError
from jobcore.model.resources import Resource


def may_be_custom(resource: Resource) -> bool:
    """Whether a CRD could serve it. The group of a CRD must contain a dot."""
    return "." in resource.group


def with_cure(error: ApiError, cure: str) -> ApiError:
    return ApiError(error.code, error.reason, f"{error.message}: {cure}", error.details)


def explain_list_error(error: ApiError, resource: Resource, namespace: str | None) -> ApiError:
    """The error of a list or watch, with its cure if there is one."""
    if error.code == 403:
        role = f"a Role in {namespace}" if namespace else "a ClusterRole"
        return with_cure(error, f"grant list and watch on {resource} with {role}")
    if error.code == 404:
        install = "install its CRD, or " if may_be_custom(resource) else ""
        return with_cure(
            error,
            f"the cluster does not serve {resource.plural} in {resource.api_version}; {install}"
            "compare the group, version and plural with `kubectl api-resources`",
        )
    return error
