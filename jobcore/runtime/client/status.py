"""Writing the status of the object being reconciled."""

from jobcore.backend import ApiError
from jobcore.conversion import as_json, status_class, through, with_unknown_fields
from jobcore.model.resources import Resource
from jobcore.model.wire import Json
from jobcore.runtime.api_errors import may_be_custom, with_hint
from jobcore.runtime.client.writer import Writer


def status_from(resource: Resource, status: object, old: Json, conditions_read: object) -> Json:
    """What to store for an instance of the status's class. `old` is what is stored now."""
    model: type | None = resource.model
    if (expected := status_class(model) if model else None) is None:
        raise TypeError(f"{resource} has no class for its status, so give set_status() keywords")
    if not isinstance(status, expected):
        raise TypeError(f"the status of a {resource.kind} is a {expected.__name__}, not {status!r}")
    if (given := as_json(status)) == old:
        return old
    new: Json = with_unknown_fields(given, through(expected, old), old)
    conditions, read = given.get("conditions"), {"conditions": conditions_read}
    if not conditions or (conditions_read and conditions == through(expected, read)["conditions"]):
        new = new | {"conditions": old.get("conditions")}
    return new


async def store_status(writer: Writer, status: Json) -> None:
    config, read = writer.config, writer.object
    resource, namespace, name = writer.key
    try:
        await writer.put(config.backend.update_status, writer.key, read | {"status": status}, read)
    except ApiError as error:
        informer = config.informer_of(resource)
        live = error.code == 404 and await informer.refresh(namespace or None, name)
        if not live or live["metadata"]["uid"] != read["metadata"]["uid"]:
            raise
        hint = f"give the CRD of {resource} `subresources: {{status: {{}}}}`"
        if not may_be_custom(resource):
            hint = f"a {resource.kind} has no status, so keep the state in an annotation"
        raise with_hint(error, hint) from None
