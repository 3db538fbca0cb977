"""The API server's defaults and checks for a Job's spec, for specs that no server has seen.

Everything here is pure. The functions on specs take any JSON, and never raise.
"""

from jobcore.model.quantities import parse_quantity
from jobcore.validation.errors import FieldError
from jobcore.validation.job_defaults import default_job_spec
from jobcore.validation.job_spec import validate_job_spec

__all__ = ["FieldError", "default_job_spec", "parse_quantity", "validate_job_spec"]
