"""The parts that every kind shares."""

from datetime import datetime
from typing import Literal

from attrs import Factory, define

from jobcore.model.wire import Json


@define
class ObjectMeta:
    """The `metadata` of a CustomResource. A new object needs only a name."""

    name: str = ""
    namespace: str = ""
    labels: dict[str, str] = Factory(dict)
    annotations: dict[str, str] = Factory(dict)
    generate_name: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    finalizers: list[str] = Factory(list)
    owner_references: list[Json] = Factory(list)


@define
class StatusCondition:
    """One aspect of an object's state, such as whether it is Ready."""

    type: str
    status: Literal["True", "False", "Unknown"]
    reason: str
    message: str = ""
    last_transition_time: datetime | None = None
    observed_generation: int | None = None
