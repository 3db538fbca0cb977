"""The controllers of CronJobs, Deployments, ReplicaSets, StatefulSets and DaemonSets."""

from contextlib import AbstractAsyncContextManager, nullcontext

from jobcore_fake.api import ApiServer


def running_workloads(api: ApiServer) -> AbstractAsyncContextManager[None]:
    return nullcontext()
