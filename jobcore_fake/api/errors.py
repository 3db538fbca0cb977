"""The API server's refusals, with its own codes, reasons and wording."""

from collections.abc import Iterable

from jobcore import ApiError, Json, Resource
from jobcore.validation import FieldError

_STALE = (
    "the object has been modified; please apply your changes to the latest version and try again"
)


def details(resource: Resource, name: str) -> Json:
    fields = {"name": name, "group": resource.group, "kind": resource.plural}
    return {key: value for key, value in fields.items() if value}


def bad_request(message: str) -> ApiError:
    return ApiError(400, "BadRequest", message)


def not_served() -> ApiError:
    return ApiError(404, "NotFound", "the server could not find the requested resource")


def not_allowed() -> ApiError:
    message = "the server does not allow this method on the requested resource"
    return ApiError(405, "MethodNotAllowed", message)


def not_found(resource: Resource, name: str) -> ApiError:
    return ApiError(404, "NotFound", f'{resource} "{name}" not found', details(resource, name))


def already_exists(resource: Resource, name: str, *, deleting: bool) -> ApiError:
    message = f'{"object is being deleted: " * deleting}{resource} "{name}" already exists'
    return ApiError(409, "AlreadyExists", message, details(resource, name))


def conflict(resource: Resource, name: str, why: str = _STALE) -> ApiError:
    message = f'Operation cannot be fulfilled on {resource} "{name}": {why}'
    return ApiError(409, "Conflict", message, details(resource, name))


def forbidden(resource: Resource, name: str, why: str, *causes: Json) -> ApiError:
    subject = f'{resource} "{name}"' if name else str(resource)
    extra = {"causes": list(causes)} if causes else {}
    message = f"{subject} is forbidden: {why}"
    return ApiError(403, "Forbidden", message, details(resource, name) | extra)


def invalid(resource: Resource, name: str, errors: Iterable[FieldError]) -> ApiError:
    """Unlike the other refusals, this one names the kind and not the plural."""
    errors = list(errors)
    texts = list(dict.fromkeys(map(str, errors)))
    summary = texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"
    kind = f"{resource.kind}.{resource.group}" if resource.group else resource.kind
    causes = [
        {"reason": f"FieldValue{error.type}", "message": error.message, "field": error.field}
        for error in errors
    ]
    about = details(resource, name) | ({"kind": resource.kind} if resource.kind else {})
    message = f'{kind} "{name}" is invalid: {summary}'
    return ApiError(422, "Invalid", message, about | {"causes": causes})


def invalid_options(kind: str, *errors: FieldError) -> ApiError:
    return invalid(Resource("meta.k8s.io", "v1", "", kind), "", errors)


def internal(message: str) -> ApiError:
    """The real server reports a few of a client's mistakes as its own, with no reason."""
    return ApiError(500, "", message)


def untyped_apply(resource: Resource, body: Json, why: str) -> ApiError:
    meta = body["metadata"] if isinstance(body.get("metadata"), dict) else {}
    subject = f"{meta.get('namespace', '')}/{meta.get('name', '')}"
    kind = f"{resource.group}/{resource.version}, Kind={resource.kind}"
    return internal(f"failed to create typed patch object ({subject}; {kind}): {why}")


def expired(message: str) -> ApiError:
    return ApiError(410, "Expired", message)
