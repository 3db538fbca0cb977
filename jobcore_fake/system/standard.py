"""The objects that every cluster has. They are inserted, so that a seed keeps its pod names."""

from jobcore import CONFIG_MAPS, NAMESPACES, SERVICE_ACCOUNTS, Json, Resource
from jobcore_fake.api import ApiServer
from jobcore_fake.api.kinds.claims import IS_DEFAULT_CLASS
from jobcore_fake.api.kinds.rules.scheduling import SYSTEM_PRIORITIES
from jobcore_fake.api.kinds.service_addresses import SERVICE_RANGE
from jobcore_fake.api.schema import as_go_stores
from jobcore_fake.api.served import BUILT_IN

# Well-formed, for programs that parse it. Its key was thrown away, so it vouches for no server.
_ROOT_CA = """\
-----BEGIN CERTIFICATE-----
MIIBvDCCAWGgAwIBAgIUFc16BTYUtMHhASypCWljKpzVcM8wCgYIKoZIzj0EAwIw
OTEQMA4GA1UECgwHam9iY29yZTElMCMGA1UECwwcVGVzdGluZyBDQSAjSHlxYnNx
V2hCbkpySmNuQjAgFw0wMDAxMDEwMDAwMDBaGA8zMDAwMDEwMTAwMDAwMFowOTEQ
MA4GA1UECgwHam9iY29yZTElMCMGA1UECwwcVGVzdGluZyBDQSAjSHlxYnNxV2hC
bkpySmNuQjBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABI55bo4SB50KrPhRGsL8
Heb3jXM4Sy4GKEAr8i+Aibk9fb8YKBkKgAMzUBLGrEZcUg0pfDvIIR9p7tAbRmO8
1eujRTBDMB0GA1UdDgQWBBSetEEkXTrl5cpsdPpni9IUc6fu4zASBgNVHRMBAf8E
CDAGAQH/AgEJMA4GA1UdDwEB/wQEAwIBhjAKBggqhkjOPQQDAgNJADBGAiEA1xbw
7HNY3/PJIb1CHah6X8+KD8USJexTJf+yu8wI9/gCIQDV+GpX0W97hjninQTpS5GT
aIdqtaDNl0FLdDmrrmNIrw==
-----END CERTIFICATE-----
"""
_IN_EVERY_NAMESPACE: dict[Resource, tuple[str, Json]] = {
    SERVICE_ACCOUNTS: ("default", {}),
    CONFIG_MAPS: ("kube-root-ca.crt", {"data": {"ca.crt": _ROOT_CA}}),
}


def _standard(key: str, metadata: Json, **fields: object) -> tuple[Resource, Json]:
    resource = BUILT_IN[key].resource
    return resource, as_go_stores(resource, {"metadata": metadata, **fields})


STANDARD_CLASS: Json = {
    "metadata": {"name": "standard", "annotations": {IS_DEFAULT_CLASS: "true"}},
    "provisioner": "jobcore.dev/fake",
    "allowVolumeExpansion": True,
}
_API_ADDRESS = str(SERVICE_RANGE[1])
_OF_THE_CLUSTER = (
    _standard(
        "v1 services",
        {
            "name": "kubernetes",
            "namespace": "default",
            "labels": {"component": "apiserver", "provider": "kubernetes"},
        },
        spec={
            "ports": [{"name": "https", "port": 443, "targetPort": 6443}],
            "clusterIP": _API_ADDRESS,
            "clusterIPs": [_API_ADDRESS],
            "ipFamilies": ["IPv4"],
            "ipFamilyPolicy": "SingleStack",
        },
    ),
    _standard("storage.k8s.io/v1 storageclasses", **STANDARD_CLASS),
    *(
        _standard(
            "scheduling.k8s.io/v1 priorityclasses", {"name": name, "generation": 1}, value=value
        )
        for name, value in SYSTEM_PRIORITIES.items()
    ),
    *(
        _standard(
            "v1 componentstatuses",
            {"name": name},
            conditions=[{"type": "Healthy", "status": "True", "message": "ok"}],
        )
        for name in ("controller-manager", "etcd-0", "scheduler")
    ),
)


def keep_standard_objects(api: ApiServer) -> None:
    """Those of a namespace come with it, and come back if they are deleted."""

    def provide(namespace: str) -> None:
        home = api.peek(NAMESPACES, None, namespace)
        if home is None or "deletionTimestamp" in home["metadata"]:
            return
        for resource, (name, fields) in _IN_EVERY_NAMESPACE.items():
            if (found := api.peek(resource, namespace, name)) is None:
                api.insert(resource, {"metadata": {"name": name, "namespace": namespace}} | fields)
            elif found | fields != found:
                api.overwrite(resource, found | fields)

    def on_namespace(_: str, __: Resource, old: Json | None, new: Json | None) -> None:
        if new and not old:
            provide(new["metadata"]["name"])

    def on_content(_: str, resource: Resource, old: Json | None, __: Json | None) -> None:
        if old and old["metadata"]["name"] == _IN_EVERY_NAMESPACE[resource][0]:
            provide(old["metadata"]["namespace"])

    for resource, obj in _OF_THE_CLUSTER:
        api.insert(resource, obj)
    for namespace in api.objects(NAMESPACES):
        provide(namespace["metadata"]["name"])
    api.subscribe(NAMESPACES, on_namespace)
    for resource in _IN_EVERY_NAMESPACE:
        api.subscribe(resource, on_content)
