"""Sorting a manifest's objects into Jobs to run, configuration for them, and the rest."""

import re
import unicodedata

from attrs import frozen

from jobcore import BATCH_JOBS, CONFIG_MAPS, CRON_JOBS, JOBS, SECRETS, Json, Resource
from jobcore.model.keys import PREFIX
from jobcore.validation import FieldError
from jobcore.validation.names import dns_subdomain
from jobcore.validation.newer import POD_SPEC
from jobcore.validation.schema import decoded
from jobcore_fake.api.kinds.workloads.cron_jobs import check_cron_job
from jobcore_fake.api.metadata import check_content
from jobcore_fake.api.schema import check_schema, shape_of
from jobcore_fake.api.validation.fields import check_grammar
from jobcore_fake.manifests.documents import read_documents
from jobcore_fake.manifests.errors import ManifestError
from jobcore_fake.manifests.exports import without_generated_selector, without_history

_RUNNABLE = (JOBS, CRON_JOBS, BATCH_JOBS)
_CONFIGURATION = (CONFIG_MAPS, SECRETS)
_MOST_ERRORS_SHOWN = 20


@frozen
class ManifestObject:
    """An object with known fields of the right types, ready to be created."""

    resource: Resource
    body: Json
    title: str
    """What the file calls it, such as `CronJob "nightly"`."""
    template_path: str = ""
    """Where the file has it, if that is inside another object."""
    has_stray_settings: bool = False
    """Whether a CronJob has jobcore.dev/ annotations of its own, which its Jobs do not inherit."""

    @property
    def namespace(self) -> str:
        return self.body.get("metadata", {}).get("namespace") or ""

    def path_of(self, field: str) -> str:
        """The file's path to a field of `body`."""
        templated = field.startswith(("spec", "metadata.labels", "metadata.annotations"))
        return f"{self.template_path}.{field}" if self.template_path and templated else field

    def refusal(self, problems: list[str], verdict: str = "is invalid") -> ManifestError:
        """The error for problems that each open with a field's path in `body`."""
        return _refusal(self.title, list(map(self.path_of, problems)), verdict)


@frozen
class Manifest:
    jobs: tuple[ManifestObject, ...]
    configuration: tuple[ManifestObject, ...]
    skipped: tuple[str, ...]


def read_manifest(source: bytes | str, *, with_configuration: bool = False) -> Manifest:
    """Each Job, BatchJob and CronJob's template and, if asked, each ConfigMap and Secret."""
    jobs, configuration, skipped = [], [], []
    for obj in read_documents(source):
        resource = _resource_of(obj)
        if resource in _RUNNABLE:
            jobs.append(_job(resource, obj))
        elif resource in _CONFIGURATION and with_configuration:
            configuration.append(ManifestObject(resource, _decoded(resource, obj), _title(obj)))
        else:
            skipped.append(f"{_title(obj)} ({obj['apiVersion']})")
    return Manifest(tuple(jobs), tuple(configuration), tuple(skipped))


def _resource_of(obj: Json) -> Resource | None:
    api_version, kind = obj["apiVersion"], obj["kind"]
    for resource in (*_RUNNABLE, *_CONFIGURATION):
        if (resource.api_version, resource.kind) == (api_version, kind):
            return resource
    # Other projects have kinds named Job too, but their groups are domains.
    group = api_version.partition("/")[0]
    if "." in group and group != BATCH_JOBS.group:
        return None
    for resource in _RUNNABLE:
        if resource.kind == kind:
            error = FieldError.unsupported("apiVersion", api_version, [resource.api_version])
            raise _refusal(_title(obj), [str(error)])
    spelling = re.sub(r"\W|s$", "", unicodedata.normalize("NFKC", kind).lower())
    kinds = [each.kind for each in (*_RUNNABLE, *_CONFIGURATION) if each.kind.lower() == spelling]
    if group in (JOBS.group, BATCH_JOBS.group):
        kinds = [resource.kind for resource in _RUNNABLE if resource.group == group]
    if kinds and kind not in kinds:
        raise _refusal(_title(obj), [str(FieldError.unsupported("kind", kind, kinds))])
    return None


def _job(resource: Resource, obj: Json) -> ManifestObject:
    body, title = _decoded(resource, obj), _title(obj)
    if resource != CRON_JOBS:
        return ManifestObject(resource, without_generated_selector(body), title)
    own = body.get("metadata", {})
    if errors := [
        *check_grammar(own, "name", "metadata", dns_subdomain),
        *check_content(own, {}, strict=True),
        *check_cron_job(body),
    ]:
        raise _refusal(title, list(map(str, errors)))
    template = body["spec"]["jobTemplate"]
    inherited = template.get("metadata", {})
    metadata = {key: own[key] for key in ("name", "generateName", "namespace") if key in own}
    metadata |= {key: inherited[key] for key in ("labels", "annotations") if key in inherited}
    job = {"apiVersion": JOBS.api_version, "kind": JOBS.kind, "metadata": metadata}
    job["spec"] = template.get("spec", {})
    strays = any(key.startswith(PREFIX) for key in own.get("annotations", ()))
    return ManifestObject(JOBS, job, title, "spec.jobTemplate", strays)


def _decoded(resource: Resource, obj: Json) -> Json:
    fresh = without_history(obj)
    errors = check_schema(resource, fresh)
    # A BatchJob's pod may have fields of a newer Kubernetes. `problems_with` judges those later.
    if resource == BATCH_JOBS:
        errors = [
            e for e in errors if e.type != "Unknown" or not e.field.startswith(POD_SPEC + ".")
        ]
    if errors:
        raise _refusal(_title(obj), list(map(str, errors)))
    return dict(decoded(shape_of(resource), fresh, keep_unknown=True))


def _title(obj: Json) -> str:
    metadata = obj.get("metadata")
    name = isinstance(metadata, dict) and (metadata.get("name") or metadata.get("generateName"))
    return f'{obj["kind"]:.63} "{name!s:.253}"' if name else f"{obj['kind']:.63}"


def _refusal(title: str, problems: list[str], verdict: str = "is invalid") -> ManifestError:
    if len(problems) == 1:
        return ManifestError(f"{title} {verdict}: {problems[0]}")
    lines = [f"{title} {verdict}:", *(f"* {each}" for each in problems[:_MOST_ERRORS_SHOWN])]
    if len(problems) > _MOST_ERRORS_SHOWN:
        lines.append("* and more")
    return ManifestError("\n".join(lines))
