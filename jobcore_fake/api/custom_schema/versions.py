"""The checks on a CRD's versions, and on conversion between them."""

import re
from collections.abc import Iterator
from typing import Any

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.fields import check_present
from jobcore_fake.api.custom_schema.field_paths import resolve
from jobcore_fake.api.custom_schema.formats import parse_url
from jobcore_fake.api.custom_schema.names import resource_name
from jobcore_fake.api.custom_schema.schemas import check_schema
from jobcore_fake.api.validation.fields import check_choice, check_text

_COLUMN_TYPES = ("boolean", "date", "integer", "number", "string")
_COLUMN_FORMATS = ("byte", "date", "date-time", "double", "float", "int32", "int64", "password")
_MOST_SELECTABLE = 8


def schema_of(version: Json) -> Json | None:
    schema: Json | None = version.get("schema", {}).get("openAPIV3Schema")
    return schema


def has_status(version: Json) -> bool:
    return "status" in version.get("subresources", ())


def check_versions(versions: list[Json]) -> Errors:
    for position, version in enumerate(versions):
        at = f"spec.versions[{position}]"
        yield from check_text(version, "name", at, resource_name)
        yield from _check_deprecation(version, f"{at}.deprecationWarning")
        if schema_of(version) is None:
            yield FieldError.required(f"{at}.schema.openAPIV3Schema")
    if len({version["name"] for version in versions}) < len(versions):
        yield FieldError.invalid("spec.versions", versions, "must contain unique version names")
    if sum(version["storage"] for version in versions) != 1:
        detail = "must have exactly one version marked as storage version"
        yield FieldError.invalid("spec.versions", versions, detail)
    if versions and versions[0]["name"]:
        yield from check_text({"version": versions[0]["name"]}, "version", "spec", resource_name)
    for _, sharers, at in _parts(versions, "schema", "validation"):
        if (schema := schema_of(sharers[0])) is not None:
            status = any(map(has_status, sharers))
            yield from check_schema(schema, f"{at}.openAPIV3Schema", has_status=status)
    for subresources, _, at in _parts(versions, "subresources"):
        if "scale" in subresources:
            yield from _check_scale(subresources["scale"], f"{at}.scale")
    for columns, _, at in _parts(versions, "additionalPrinterColumns"):
        for position, column in enumerate(columns):
            yield from _check_column(column, f"{at}[{position}]")
    for fields, sharers, at in _parts(versions, "selectableFields"):
        yield from _check_selectable(fields, schema_of(sharers[0]) or {}, at)


def _parts(
    versions: list[Json], field: str, shared_name: str = ""
) -> Iterator[tuple[Any, list[Json], str]]:
    """Each value of a field, the versions that have it, and the path that errors name.

    The server reports what all versions share where v1beta1 had it: directly under spec.
    """
    if versions and all(each.get(field) == versions[0].get(field) for each in versions):
        if field in versions[0]:
            yield versions[0][field], versions, f"spec.{shared_name or field}"
        return
    for position, version in enumerate(versions):
        if field in version:
            yield version[field], [version], f"spec.versions[{position}].{field}"


def _check_deprecation(version: Json, path: str) -> Errors:
    if (warning := version.get("deprecationWarning")) is None:
        return
    if not version.get("deprecated"):
        yield FieldError.invalid(path, warning, "can only be set for deprecated versions")
    elif len(warning.encode()) > 256:
        yield FieldError.invalid(path, warning, "must be <= 256 characters long")
    elif not warning:
        yield FieldError.invalid(path, warning, "must not be an empty string")
    elif not warning.isprintable():
        index = [letter.isprintable() for letter in warning].index(False)
        detail = "must only contain printable UTF-8 characters; non-printable character found"
        yield FieldError.invalid(path, warning, f"{detail} at index {index}")


def _check_json_path(text: str, path: str, roots: tuple[str, ...] = ()) -> Errors:
    if not text:
        yield FieldError.required(path)
    elif not text.startswith("."):
        yield FieldError.invalid(path, text, "must be a simple json path starting with .")
    elif roots and not text.startswith(tuple(f"{root}." for root in roots)):
        either = "either " * (len(roots) > 1) + " or ".join(roots)
        yield FieldError.invalid(path, text, f"should be a json path under {either}")


def _check_scale(scale: Json, path: str) -> Errors:
    for field, root in (("specReplicasPath", ".spec"), ("statusReplicasPath", ".status")):
        yield from _check_json_path(scale.get(field, ""), f"{path}.{field}", (root,))
    if selector := scale.get("labelSelectorPath"):
        yield from _check_json_path(selector, f"{path}.labelSelectorPath", (".spec", ".status"))


def _check_column(column: Json, path: str) -> Errors:
    yield from check_present(column, "name", path)
    yield from check_present(column, "type", path, f"must be one of {','.join(_COLUMN_TYPES)}")
    for field, choices in (("type", _COLUMN_TYPES), ("format", _COLUMN_FORMATS)):
        if column.get(field) and column[field] not in choices:
            detail = f"must be one of {','.join(choices)}"
            yield FieldError.invalid(f"{path}.{field}", column[field], detail)
    yield from _check_json_path(column.get("jsonPath", ""), f"{path}.JSONPath")


def _check_selectable(fields: list[Json], schema: Json, path: str) -> Errors:
    seen = set()
    for position, field in enumerate(fields):
        text, at = field.get("jsonPath"), f"{path}[{position}].jsonPath"
        if not text:
            yield FieldError.required(at)
            continue
        try:
            resolved, target = resolve(text, schema, brackets=False)
        except ValueError as error:
            yield FieldError.invalid(at, text, f"is an invalid path: {error}")
            continue
        if re.match(r"metadata($|[.\[])", resolved):
            yield FieldError.invalid(at, text, "must not point to fields in metadata")
        if target.get("type") not in ("string", "boolean", "integer"):
            detail = (
                "must point to a field of type string, boolean or integer. Enum string fields and "
                "strings with formats are allowed."
            )
            yield FieldError.invalid(at, text, detail)
        if resolved in seen:
            yield FieldError(at, "Duplicate", value=text)
        seen.add(resolved)
    if len(seen) > _MOST_SELECTABLE:
        yield FieldError.too_many(path, len(seen), _MOST_SELECTABLE)


def check_stored_versions(stored: list[str], versions: list[Json]) -> Errors:
    path, names = "status.storedVersions", {version["name"] for version in versions}
    if not stored:
        yield FieldError.invalid(path, None, "must have at least one stored version")
        return
    for version in versions:
        if version["storage"] and version["name"] not in stored:
            detail = f"must have the storage version {version['name']}"
            yield FieldError.invalid(path, stored, detail)
    for position, name in enumerate(stored):
        if name not in names:
            detail = (
                f"missing from spec.versions; {name} was previously a storage version, and must "
                "remain in spec.versions until a storage migration ensures no data remains "
                f"persisted in {name} and removes {name} from status.storedVersions"
            )
            yield FieldError.invalid(f"{path}[{position}]", name, detail)


def check_conversion(conversion: Json) -> Errors:
    path, webhook = "spec.conversion", conversion.get("webhook", {})
    yield from check_present(conversion, "strategy", path)
    yield from check_choice(conversion, "strategy", path, ("None", "Webhook"))
    client, reviews = webhook.get("clientConfig"), webhook.get("conversionReviewVersions")
    client_path, reviews_path = f"{path}.webhookClientConfig", f"{path}.conversionReviewVersions"
    if conversion.get("strategy") != "Webhook":
        for part, at in ((client, client_path), (reviews or None, reviews_path)):
            if part is not None:
                detail = "should not be set when strategy is not set to Webhook"
                yield FieldError.forbidden(at, detail)
        return
    yield from _check_webhook_client(client, client_path)
    if not reviews:
        yield FieldError.required(reviews_path)
    elif {"v1", "v1beta1"}.isdisjoint(reviews):
        yield FieldError.invalid(reviews_path, reviews, "must include at least one of v1, v1beta1")


def _check_webhook_client(client: Json | None, path: str) -> Errors:
    if client is None:
        yield FieldError.required(path, "required when strategy is set to Webhook")
    elif ("url" in client) == ("service" in client):
        yield FieldError.required(path, "exactly one of url or service is required")
    elif "service" in client:
        for field in ("name", "namespace"):
            yield from check_present(client["service"], field, f"{path}.service")
    elif (scheme := url.scheme if (url := parse_url(client["url"])) else "") != "https":
        detail = "'https' is the only allowed URL scheme; desired format: https://host[/path]"
        yield FieldError.invalid(f"{path}.url", scheme, detail)
