"""The defaults and checks for a Job spec that no server has seen, such as a custom resource's.

Of the pod template, only the field names, their types and what the controller reads are checked.
The API server judges the rest when a pod is created. Everything here is pure.
"""

from jobcore.validation.errors import FieldError

__all__ = ["FieldError"]
