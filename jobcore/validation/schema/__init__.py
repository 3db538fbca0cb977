"""The fields that Kubernetes' built-in kinds have, their types, and how their lists merge."""

from jobcore.validation.schema.checking import check_schema, check_types
from jobcore.validation.schema.pruning import prune
from jobcore.validation.schema.shapes import Shape, shape_of, shape_outlined

__all__ = ["Shape", "check_schema", "check_types", "prune", "shape_of", "shape_outlined"]
