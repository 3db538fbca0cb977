"""What discovery says about a resource, and the resources that only the fake names."""

from attrs import Factory, field, frozen

from jobcore import VOLUME_CLAIMS, Json, Resource
from jobcore_fake.api.schema_table import RESOURCES

QUOTAS = Resource("", "v1", "resourcequotas", "ResourceQuota")
CLAIMS = VOLUME_CLAIMS
VOLUMES = Resource("", "v1", "persistentvolumes", "PersistentVolume", namespaced=False)
LIMIT_RANGES = Resource("", "v1", "limitranges", "LimitRange")
DISRUPTION_BUDGETS = Resource("policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget")
PRIORITY_CLASSES = Resource(
    "scheduling.k8s.io", "v1", "priorityclasses", "PriorityClass", namespaced=False
)
STORAGE_CLASSES = Resource(
    "storage.k8s.io", "v1", "storageclasses", "StorageClass", namespaced=False
)
CRDS = Resource(
    "apiextensions.k8s.io",
    "v1",
    "customresourcedefinitions",
    "CustomResourceDefinition",
    namespaced=False,
)


@frozen
class Served:
    """`definition` is a custom resource's entry in its CRD's `spec.versions`."""

    resource: Resource
    singular: str
    short_names: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    has_status: bool = False
    definition: Json | None = field(default=None, hash=False)
    view_of: Resource | None = None
    """The resource whose objects this one shows in another form."""
    list_kind: str = field(default=Factory(lambda self: f"{self.resource.kind}List", True))


def _served(key: str, entry: Json) -> Served:
    api_version, plural = key.split()
    group, _, version = api_version.rpartition("/")
    return Served(
        Resource(group, version, plural, entry["kind"], entry["namespaced"]),
        entry["singularName"],
        tuple(entry.get("shortNames", ())),
        tuple(entry.get("categories", ())),
        "status" in entry.get("subresources", ()),
    )


BUILT_IN = {key: _served(key, entry) for key, entry in RESOURCES.items()}
"""Every resource of a real server, by "apiVersion plural"."""


def key_of(resource: Resource) -> str:
    return f"{resource.api_version} {resource.plural}"
