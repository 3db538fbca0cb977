"""A server-side apply that neither takes another owner's object nor revives a deleted one."""

from functools import partial

from jobcore.backend import ApiError
from jobcore.backend_wrapper import BackendWrapper
from jobcore.model.resources import Resource
from jobcore.model.wire import Json
from jobcore.runtime.client.strict import require_status_stored
from jobcore.runtime.client.writer import Writer, if_unchanged
from jobcore.runtime.objects import ObjectKey, controller_reference

# An apply ignores its resourceVersion when it creates the object. With a version that no object
# has, an apply can therefore create but never update.
_IF_ABSENT = {"resourceVersion": str(2**63 - 1)}


async def guarded_apply(
    writer: Writer, resource: Resource, body: Json, *, force: bool, adopt: bool
) -> Json:
    config, owner = writer.config, controller_reference(body)
    makes_child = bool(owner and owner.get("uid") == writer.object["metadata"]["uid"])
    if adopt and not makes_child:
        raise ValueError(f"to adopt a {resource.kind}, add {resource} to the Reconciler's owns")
    if not body["metadata"].get("name"):
        raise ValueError("apply() needs a metadata.name: use create() for a generateName")
    key = ObjectKey.of(resource, body)
    backend = BackendWrapper(config.backend)
    apply = partial(backend.apply, field_manager=config.name, force=force, strict=True)

    async def send(metadata: Json) -> Json:
        target = resource, key.namespace or None, key.name
        return await writer.write(key, partial(apply, *target, body | {"metadata": metadata}))

    async def send_child(existing: Json | None) -> Json:
        return await send(_ownership_precondition(writer, key, existing, adopt) | body["metadata"])

    if key == writer.key:
        read = writer.object
        reply = await send(body["metadata"] | if_unchanged(read))
        require_status_stored(body, read, reply)
        return reply
    if not makes_child:
        return await send(body["metadata"])
    if resource in config.informers:
        cached = config.informer_of(resource, key.namespace).get(key.namespace, key.name)
        try:
            return await send_child(cached)
        except ApiError as error:
            # A child's status changes often, so a cache that is behind need not fail the call.
            if error.reason != "Conflict":
                raise
    return await send_child(await writer.refresh(key))


def _ownership_precondition(
    writer: Writer, key: ObjectKey, existing: Json | None, adopt: bool
) -> Json:
    """Raise unless we may own the object. Return a precondition, since the read may be old."""
    if existing is None:
        return _IF_ABSENT
    holder = controller_reference(existing)
    if holder is None and not adopt:
        why = f"{writer.key} does not own it: use another name, or pass adopt=True"
    elif holder and holder["uid"] != writer.object["metadata"]["uid"]:
        why = f"another {holder['kind']}, {holder['name']}, controls it"
    else:
        return if_unchanged(existing)
    raise ApiError(409, "AlreadyExists", f"{key} exists, and {why}")
