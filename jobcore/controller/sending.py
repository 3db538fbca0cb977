"""Sending an action's request through a Backend."""

from jobcore.backend import Backend
from jobcore.model.wire import Json
from jobcore.sync.requests import Request


async def send_request(backend: Backend, request: Request) -> Json:
    """Returns the server's reply, or raises BackendError."""
    target, body = (request.resource, request.namespace), request.body
    match request.verb:
        case "create":
            return await backend.create(*target, body)
        case "patch":
            return await backend.patch(*target, request.name, body, patch_type="strategic")
        case "update_status":
            return await backend.update_status(*target, request.name, body)
        case "delete":
            return await backend.delete(*target, request.name, body)
