"""A custom resource for the tests of reconcilers."""

from jobcore import Resource
from jobcore_fake.api import CONFIG_MAPS, CRDS

MAPS = CONFIG_MAPS
WIDGETS = Resource("example.com", "v1", "widgets", "Widget")


def install_widgets(api, *, status=True):
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    if status:
        version["subresources"] = {"status": {}}
    names = {"kind": "Widget", "plural": "widgets"}
    spec = {"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]}
    api.create(CRDS, None, {"metadata": {"name": "widgets.example.com"}, "spec": spec})


def widget(api, name="w", namespace="default", **spec):
    if api.peek(WIDGETS, namespace, name):
        return api.patch(WIDGETS, namespace, name, {"spec": spec})
    body = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name}}
    return api.create(WIDGETS, namespace, body | {"spec": spec})


def names(api, resource):
    return sorted(obj["metadata"]["name"] for obj in api.objects(resource))
