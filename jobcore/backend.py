"""What jobcore needs from an API server, and how a request can fail. No Job rule belongs here."""

from __future__ import annotations

import builtins
from collections.abc import AsyncGenerator
from typing import Literal, NamedTuple, Protocol

from jobcore.clock import Clock
from jobcore.model.resources import Resource
from jobcore.model.wire import Json, PatchType


class BackendError(Exception):
    """A request failed. The message is one line that names the cause."""

    @property
    def may_have_applied(self) -> bool:
        """Whether a write that failed this way may have landed, or may still land."""
        return True

    @property
    def retry_after(self) -> float:
        """The seconds for which a busy server asked to be left alone, or 0."""
        return 0


class TransportError(BackendError):
    """No whole answer came from the API server: a connection failed, or a proxy answered."""


class ApiError(BackendError):
    """The server answered with a failure. Reasons are Kubernetes' own, such as AlreadyExists."""

    def __init__(self, code: int, reason: str, message: str, details: Json | None = None) -> None:
        super().__init__(code, reason, message, details)
        self.code = code
        self.reason = reason
        self.message = message
        self.details = details or {}

    @classmethod
    def from_status(cls, status: Json) -> ApiError:
        code, reason = status.get("code") or 500, status.get("reason") or ""
        message = status.get("message") or f"{code} {reason}".strip()
        return cls(code, reason, message, status.get("details"))

    @property
    def may_have_applied(self) -> bool:
        return self.code >= 500 or self.code == 408

    @property
    def retry_after(self) -> float:
        # A 409 for a generated name has the field too, but says nothing about the server's load.
        asked = self.details.get("retryAfterSeconds")
        busy = self.code == 429 or self.code >= 500
        return max(asked, 0) if busy and isinstance(asked, int) else 0

    def __str__(self) -> str:
        return self.message


class WatchEvent(NamedTuple):
    """One change. A bookmark's object has only a resourceVersion."""

    type: Literal["ADDED", "MODIFIED", "DELETED", "BOOKMARK"]
    object: Json


class Backend(Protocol):
    """An API server, in plain Kubernetes JSON. Every method raises only BackendError.

    A namespace of None means all namespaces, or that the resource has none. Arguments are never
    changed, and jobcore never changes what a backend returns.

    A `strict` write is sent with fieldValidation=Strict: the server refuses an unknown field, which
    it would otherwise drop. Reconcilers ask for that, and the Job controller never does.

    A backend may also have `apply`, `replace`, `server_time` and `version`. `BackendWrapper`
    describes them, and is the way to call them on a backend that may lack them.
    """

    @property
    def clock(self) -> Clock:
        """The clock that this cluster's timestamps follow."""

    async def list(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        label_selector: str = "",
        field_selector: str = "",
        limit: int | None = None,
        continue_token: str | None = None,
    ) -> Json:
        """One page of a consistent read. An expired token is a 410.

        The reply has `items`, `metadata.resourceVersion` and, before the last page,
        `metadata.continue`. Items may lack `apiVersion` and `kind`.
        """

    def watch(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        resource_version: str,
        label_selector: str = "",
        field_selector: str = "",
        timeout: int | None = None,
    ) -> AsyncGenerator[WatchEvent, None]:
        """The changes after a version, with bookmarks.

        It ends when the server closes it, which the server is asked to do after `timeout`
        seconds. An ERROR event, such as 410 for a version that is too old, is raised.
        """

    async def get(self, resource: Resource, namespace: str | None, name: str) -> Json: ...

    async def create(
        self, resource: Resource, namespace: str | None, body: Json, *, strict: bool = False
    ) -> Json: ...

    async def patch(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json | builtins.list[Json],
        *,
        patch_type: PatchType = "merge",
        subresource: Literal["status"] | None = None,
        strict: bool = False,
    ) -> Json:
        """`metadata.resourceVersion` (409) and `metadata.uid` (422) in a body are preconditions."""

    async def update_status(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json,
        *,
        strict: bool = False,
    ) -> Json:
        """PUT the whole object to its status subresource."""

    async def delete(
        self, resource: Resource, namespace: str | None, name: str, options: Json | None = None
    ) -> Json:
        """`options` is a DeleteOptions. The reply is the object or a Status, as the server's is."""

    def logs(
        self,
        namespace: str,
        pod: str,
        container: str,
        *,
        follow: bool = False,
        previous: bool = False,
        timestamps: bool = False,
        since_time: str | None = None,
    ) -> AsyncGenerator[bytes, None]:
        """A container's output from one connection, in chunks that may split a line."""
