"""What discovery says about a resource, and the resources that only the fake names."""

from attrs import field, frozen

from jobcore import Json, Resource

CONFIG_MAPS = Resource("", "v1", "configmaps", "ConfigMap")
SECRETS = Resource("", "v1", "secrets", "Secret")
QUOTAS = Resource("", "v1", "resourcequotas", "ResourceQuota")
NODES = Resource("", "v1", "nodes", "Node", namespaced=False)
SERVICES = Resource("", "v1", "services", "Service")
CLAIMS = Resource("", "v1", "persistentvolumeclaims", "PersistentVolumeClaim")
CRON_JOBS = Resource("batch", "v1", "cronjobs", "CronJob")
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
    stored_only: bool = False
    """Whether it is a built-in kind whose controller the fake does not have."""
