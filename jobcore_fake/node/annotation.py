"""The script that a pod carries in an annotation, which its Job's template gives it."""

from __future__ import annotations

from functools import lru_cache

from jobcore.model.resources import Resource
from jobcore.model.wire import Json
from jobcore.validation import FieldError
from jobcore_fake.api import errors
from jobcore_fake.node.script_text import ScriptError, read_scripts

SCRIPT_ANNOTATION = "fake.jobcore.dev/script"
_POD_TEMPLATES = {
    "Pod": (),
    "Job": ("spec", "template"),
    "BatchJob": ("spec", "template"),
    **dict.fromkeys(("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"), ("spec", "template")),
    "CronJob": ("spec", "jobTemplate", "spec", "template"),
}
read_annotation = lru_cache(maxsize=256)(read_scripts)


def refuse_bad_script(resource: Resource, obj: Json) -> None:
    """An admission check, so that whoever creates the Job hears of the mistake."""
    path = _POD_TEMPLATES.get(resource.kind)
    if path is None or (
        not path and SCRIPT_ANNOTATION not in obj["metadata"].get("annotations", ())
    ):
        return
    if path and _annotation_at(obj, ()) is not None:
        problem = f"belongs on the pod template, in {'.'.join(path)}.metadata.annotations"
        path = ()
    elif (text := _annotation_at(obj, path)) is None:
        return
    else:
        try:
            read_annotation(str(text))
        except ScriptError as error:
            problem = str(error)
        else:
            return
    field = ".".join((*path, f"metadata.annotations[{SCRIPT_ANNOTATION}]"))
    name = obj["metadata"].get("name", "")
    raise errors.invalid(resource, name, [FieldError(field, "Invalid", problem)])


def _annotation_at(obj: object, path: tuple[str, ...]) -> object:
    """No schema has checked a custom resource, so any level may be of any type."""
    for key in (*path, "metadata", "annotations", SCRIPT_ANNOTATION):
        if not isinstance(obj, dict):
            return None
        obj = obj.get(key)
    return obj
