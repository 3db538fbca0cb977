"""A custom resource as classes, from which its CRD follows."""

from jobcore.conversion import Misfit
from jobcore.typed.custom_resource import CustomResource
from jobcore.typed.fields import Schema
from jobcore.typed.standard import ObjectMeta, StatusCondition

__all__ = ["CustomResource", "Misfit", "ObjectMeta", "Schema", "StatusCondition"]
