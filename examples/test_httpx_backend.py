"""Checking a Backend of your own: one subclass and one fixture bring in the whole contract suite.

pytest examples/test_httpx_backend.py
"""

import time

import httpx
import pytest_asyncio
from httpx_backend import HttpxBackend

from jobcore_fake import FakeCluster
from jobcore_fake.contract import BackendContract


class TestHttpxBackend(BackendContract):
    @pytest_asyncio.fixture
    async def backend(self):
        async with FakeCluster(start=time.time()) as cluster:
            with cluster.mount_respx() as mount:
                async with httpx.AsyncClient(base_url=mount.url) as http:
                    yield HttpxBackend(http)
