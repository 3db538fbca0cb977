"""The few checks on the status of a kind that has no controller of its own here."""

from jobcore import Json
from jobcore.validation.errors import Errors
from jobcore.validation.names import dns_subdomain
from jobcore_fake.api.kinds.rules.common import Rules, among, amounts, distinct, not_negative, spelt
from jobcore_fake.api.kinds.rules.limits import check_quota_amounts
from jobcore_fake.api.validation.names import ip_address


def _check_quota(status: Json, path: str) -> Errors:
    for field, listed in status.items():
        yield from check_quota_amounts(listed, f"{path}.{field}")


_INGRESS = [spelt(ip_address, "ip"), spelt(dns_subdomain, "hostname")]
_REPLICAS = [spelt(not_negative, "currentReplicas", "desiredReplicas")]
_BUDGET = ("currentHealthy", "desiredHealthy", "disruptionsAllowed", "expectedPods")
RULES: Rules = {
    "IngressLoadBalancerIngress": _INGRESS,
    "LoadBalancerIngress": [*_INGRESS, among("ipMode", "Proxy", "VIP")],
    "NodeStatus": [amounts("capacity", "allocatable"), distinct("addresses", "address", "type")],
    "PersistentVolumeClaimStatus": [amounts("capacity")],
    "PodDisruptionBudgetStatus": [spelt(not_negative, *_BUDGET)],
    "ReplicationControllerStatus": [spelt(not_negative, "replicas", "readyReplicas")],
    "ResourceQuotaStatus": [_check_quota],
    "autoscaling.v1.HorizontalPodAutoscalerStatus": _REPLICAS,
    "autoscaling.v2.HorizontalPodAutoscalerStatus": _REPLICAS,
}
