"""The checks on a pod spec that has the right types and its defaults, one file for each topic.

They name the field that Kubernetes 1.34 names, even where its path is odd or has no such field.
"""

from jobcore_fake.api.validation.pod.annotations import check_pod_annotations
from jobcore_fake.api.validation.pod.spec import check_pod_deadline, check_pod_spec

__all__ = ["check_pod_annotations", "check_pod_deadline", "check_pod_spec"]
