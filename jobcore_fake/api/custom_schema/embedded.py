"""The apiVersion, kind and metadata of an object inside another: x-kubernetes-embedded-resource."""

from attrs import evolve

from jobcore import PODS, Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.names import dns_label, invalid
from jobcore_fake.api.custom_schema.names import kind_name
from jobcore_fake.api.custom_schema.nodes import ENVELOPE, join
from jobcore_fake.api.metadata import check_content
from jobcore_fake.api.schema import check_schema, prune


def decode_metadata(body: Json) -> tuple[Json, list[FieldError]]:
    """Decode the one part of a body that all kinds share, and leave the rest as it is."""
    shared = {"metadata": body.get("metadata") or {}}
    return body | {"metadata": prune(PODS, shared)["metadata"]}, check_schema(PODS, shared)


def decode_envelope(value: Json, path: str, found: list[FieldError]) -> Json:
    """A malformed part is added to `found` and dropped, as when the server reads a stored one."""
    wrong = [
        FieldError(key, "TypeInvalid", "must be a string", value[key])
        for key in ("apiVersion", "kind")
        if not isinstance(value.get(key, ""), str)
    ]
    if "metadata" in value:
        value, misfits = decode_metadata(value)
        wrong += misfits
        if isinstance(metadata := value["metadata"], dict):
            value["metadata"] = {key: each for key, each in metadata.items() if each}
    found += (evolve(error, field=join(path, error.field)) for error in wrong)
    malformed = {error.field.partition(".")[0] for error in wrong if error.type != "Unknown"}
    return {key: each for key, each in value.items() if key not in malformed.intersection(ENVELOPE)}


def check_envelope(value: Json, path: str) -> Errors:
    for key in ("apiVersion", "kind"):
        at, text = join(path, key), value.get(key)
        if text is None:
            yield FieldError.required(at)
        elif not text:
            yield FieldError.invalid(at, text, "must not be empty")
        elif key == "kind":
            yield from invalid(at, text, kind_name(text))
        elif text.count("/") > 1:
            yield FieldError.invalid(at, text, f"unexpected GroupVersion string: {text}")
    for error in _check_metadata(value.get("metadata", {})):
        yield evolve(error, field=join(path, error.field))


def _check_metadata(metadata: Json) -> Errors:
    for key in ("generateName", "name"):
        name = metadata.get(key, "")
        problems = [f"may not contain '{sign}'" for sign in "/%" if sign in name]
        if key == "name" and name in (".", ".."):
            problems.append(f"may not be '{name}'")
        yield from invalid(f"metadata.{key}", name, tuple(problems))
    if namespace := metadata.get("namespace"):
        yield from invalid("metadata.namespace", namespace, dns_label(namespace))
    if (generation := metadata.get("generation", 0)) < 0:
        detail = "must be greater than or equal to 0"
        yield FieldError.invalid("metadata.generation", generation, detail)
    yield from check_content(metadata, {}, strict=False)
