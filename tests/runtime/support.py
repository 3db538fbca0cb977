"""A custom resource and a plain Backend, for the runtime's tests."""

from jobcore import CONFIG_MAPS, Backend, Resource
from jobcore_fake.api import CRDS

MAPS = CONFIG_MAPS
WIDGETS = Resource("example.com", "v1", "widgets", "Widget")
ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def widget_definition(schema=ANYTHING, *, status=True):
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    if status:
        version["subresources"] = {"status": {}}
    names = {"kind": "Widget", "plural": "widgets"}
    spec = {"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]}
    return {"metadata": {"name": "widgets.example.com"}, "spec": spec}


def install_widgets(api, *, status=True):
    api.create(CRDS, None, widget_definition(status=status))


def widget(api, name="w", namespace="default", **spec):
    if api.peek(WIDGETS, namespace, name):
        return api.patch(WIDGETS, namespace, name, {"spec": spec})
    body = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name}}
    return api.create(WIDGETS, namespace, body | {"spec": spec})


def names(api, resource):
    found = (obj["metadata"]["name"] for obj in api.objects(resource))
    return sorted(name for name in found if name != "kube-root-ca.crt")


class RequiredVerbsOnly:
    """A backend with none of the optional methods."""

    def __init__(self, inner):
        for name in vars(Backend):
            if not name.startswith("_"):
                setattr(self, name, getattr(inner, name))
