"""The kubelet's words for a container that waits, and for a pod that it rejects."""

from __future__ import annotations

_WAITING = {
    "ErrImagePull": 'failed to pull and unpack image "{image}": not found',
    "ImagePullBackOff": 'Back-off pulling image "{image}"',
    "ErrImageNeverPull": 'Container image "{image}" is not present with pull policy of Never',
    "RegistryUnavailable": "image pull failed for {image} because the registry is unavailable",
    "SignatureValidationFailed": (
        "image pull failed for {image} because the signature validation failed"
    ),
    "InvalidImageName": 'Failed to apply default image tag "{image}": invalid reference format',
    "ImageInspectError": 'Failed to inspect image "{image}"',
    "CreateContainerConfigError": "the container's configuration could not be generated",
    "CreateContainerError": "failed to create the container",
    "RunContainerError": "failed to start the container",
}


def waiting_message(reason: str, image: str) -> str:
    """Empty for a reason that has no known cause, such as ContainerCreating."""
    return _WAITING.get(reason, "").format(image=image)


def rejection_message(reason: str) -> str:
    if reason.startswith("OutOf"):
        return f"Node didn't have enough resource: {reason.removeprefix('OutOf')}"
    return f"Predicate {reason} failed"
