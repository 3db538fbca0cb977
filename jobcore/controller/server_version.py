"""Which Kubernetes the API server is, where the built-in controller's rules depend on that."""

import re
from contextlib import suppress

from jobcore.backend import Backend, BackendError
from jobcore.backend_wrapper import BackendWrapper
from jobcore.model.wire import Json

_LONGEST_WAIT = 5


def minor_of(version: Json) -> int | None:
    """From the reply to /version."""
    # A newer binary may be told to behave as an older version. Vendors write "30+".
    minor = re.match(r"\d{1,4}", str(version.get("emulationMinor") or version.get("minor")))
    return int(minor[0]) if minor else None


async def ask_minor_version(backend: Backend) -> int | None:
    """None if the backend cannot tell."""
    with suppress(BackendError, TimeoutError):
        async with backend.clock.timeout(_LONGEST_WAIT):
            return minor_of(await BackendWrapper(backend).version())
    return None
