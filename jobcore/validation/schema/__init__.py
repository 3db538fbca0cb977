"""The fields of a Job and its pod template: their types, and what a misspelt field meant."""

from jobcore.validation.schema.checking import check_types, unknown_fields
from jobcore.validation.schema.decoding import decoded
from jobcore.validation.schema.shapes import JOB_TYPES, Shape, shape_outlined

__all__ = ["JOB_TYPES", "Shape", "check_types", "decoded", "shape_outlined", "unknown_fields"]
