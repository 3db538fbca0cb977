"""The fields that Kubernetes' built-in kinds have, their types, and how their lists merge."""

from jobcore_fake.schema.checking import check_schema
from jobcore_fake.schema.pruning import prune
from jobcore_fake.schema.shapes import Shape, shape_of

__all__ = ["Shape", "check_schema", "prune", "shape_of"]
