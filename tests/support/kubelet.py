"""The project's scripted node, for a test that has an API server and no cluster fixture."""

from contextlib import aclosing, asynccontextmanager

from jobcore import PODS
from jobcore_fake.node import Kubelet
from jobcore_fake.node.notes import Notes
from jobcore_fake.remote import Mirror, NodeLink, Tasks


class LenientKubelet(Kubelet):
    """It assumes whatever node or object a pod names. `seen` has each pod as it first appeared."""

    def __init__(self, api):
        super().__init__(api, 1, Notes(print, print, assume=lambda _: None), lambda *_: {})
        self.play_every_scheduler()
        self.api, self.seen = api, api.objects(PODS)
        api.subscribe(PODS, lambda _, __, old, new: old or self.seen.append(new))


@asynccontextmanager
async def running_kubelet(backend, namespace):
    """Add its scripts before the next `await`, which starts the pods that exist.

    It registers no node and binds no pod, so only a pod with `spec.nodeName` ends gracefully.
    """
    errors = []
    async with aclosing(Tasks(errors.append)) as tasks:
        mirror = Mirror(backend, tasks, namespace)
        link = NodeLink(mirror, backend, tasks)
        await mirror.follow(PODS)
        try:
            async with aclosing(LenientKubelet(link)) as kubelet:
                yield kubelet
                kubelet.check()
        finally:
            if errors:  # Even if the test has failed, since this may be why.
                raise errors[0]
