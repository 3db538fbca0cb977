"""A controller, declared: one function, and the resources whose changes call it."""

from collections.abc import Iterable, Mapping
from typing import Any

from jobcore.model.resources import Resource
from jobcore.model.wire import Json
from jobcore.runtime.client import Reach
from jobcore.runtime.events import EventRecorder
from jobcore.runtime.informer import Indexer
from jobcore.runtime.parts import ControlLoop, Part, Shared
from jobcore.runtime.runner import Finalizer, Reconcile, Runner
from jobcore.runtime.triggers import Owned, Predicate, Watched
from jobcore.runtime.wakers import Wakers

GRACE_SECONDS = 10  # Kubernetes kills a pod 30 s after SIGTERM, unless told otherwise.


class Reconciler(Part):
    """Calls `await reconcile(obj, client)` for each object of a resource. A Manager runs it.

    It is called at the start, and whenever the object changes, or a child of a resource in `owns`
    does, or something in `watches` that concerns it. Changes are merged, so look at what is and
    not at what happened. It is never called twice at once for one object, nor for one that is
    being deleted: give a `finalizer` for that.

    The function returns None when it is done, or the seconds (or timedelta) after which to call
    it again. If it raises, it is called again after a delay that doubles. The exception is logged
    at ERROR to `jobcore.runtime.errors`, which fails a test on the fake. One of `expected_errors`,
    or a BackendError that may still pass, is logged at a lower level.

    At most `workers` calls run at once. One that takes over `timeout` seconds is cancelled, and
    counts as having raised TimeoutError. The default is an hour of real time, and `math.inf` is
    no limit.

    `when(old, new)` picks the changes to the resource itself that count; an absent side is None.
    `reads` are resources to cache that wake nothing, and `indexes` serve `client.by_index`.
    `name` labels its metrics, its Events and the fields that it applies.
    """

    def __init__(
        self,
        resource: Resource,
        reconcile: Reconcile,
        *,
        owns: Iterable[Resource | Owned] = (),
        watches: Iterable[Watched] = (),
        reads: Iterable[Resource] = (),
        when: Predicate | None = None,
        indexes: Mapping[Resource, Mapping[str, Indexer[Json]]] | None = None,
        finalizer: Finalizer | None = None,
        expected_errors: tuple[type[Exception], ...] = (),
        workers: int = 16,
        timeout: float | None = None,
        name: str | None = None,
    ) -> None:
        for argument, entries in (("owns", owns), ("watches", watches), ("reads", reads)):
            if not isinstance(entries, Iterable):
                raise TypeError(f"{argument} takes a list: write {argument}=[...]")
        self.resource, self._reconcile, self._when = resource, reconcile, when
        self._owns = [each if isinstance(each, Owned) else Owned(each) for each in owns]
        self._watches = list(watches)
        self._indexes = indexes or {}
        self._finalizer, self._expected_errors = finalizer, expected_errors
        self._workers, self._timeout = workers, timeout
        self.name = name or str(resource)
        for watched in self._watches:
            if not isinstance(watched, Watched):
                raise TypeError(f"watches takes Watched(resource, keys), not {watched}")
        related: list[Owned | Watched] = [*self._owns, *self._watches]
        self._cached = [resource, *(each.resource for each in related), *reads, *self._indexes]
        self._check()

    @property
    def owns(self) -> list[Resource]:
        """The resources of its children."""
        return [each.resource for each in self._owns]

    def _check(self) -> None:
        for each in self._cached:
            if not isinstance(each, Resource):
                raise TypeError(f"give a Resource(group, version, plural, kind), not {each!r}")
        if not callable(self._reconcile):
            raise TypeError(f"reconcile must be an async function, not {self._reconcile!r}")
        if not (self._when is None or callable(self._when)):
            raise TypeError(f"when must be a function of (old, new), not {self._when!r}")
        if not isinstance(self._finalizer, Finalizer | None):
            raise TypeError(f"finalizer takes Finalizer(name, clean_up), not {self._finalizer!r}")
        if not isinstance(self._expected_errors, tuple | type):
            raise TypeError(f"expected_errors takes a tuple, not {self._expected_errors!r}")
        if self._workers < 1:
            raise ValueError(f"workers must be at least 1, not {self._workers}")
        if self._timeout is not None and not self._timeout > 0:
            raise ValueError(f"timeout must be seconds above 0, not {self._timeout}")
        for owned in self._owns:
            if self.resource.namespaced and not owned.resource.namespaced:
                raise ValueError(
                    f"{self.resource} is namespaced, so it cannot own {owned.resource}, which is "
                    "not: put that in watches, and clean it up with a Finalizer"
                )

    def _build_loop(self, shared: Shared) -> ControlLoop[Any]:
        informers = {resource: shared.informer(resource) for resource in self._cached}
        events = EventRecorder(shared.backend, self.name)
        runner = Runner(
            Reach(self.name, shared.backend, events, informers, self.owns, self._indexes),
            self._reconcile,
            self._finalizer,
            self._expected_errors,
            self._timeout,
            shared.queue_metrics(self.name) if shared.queue_metrics else None,
        )
        for resource, indexes in self._indexes.items():
            for name, indexer in indexes.items():
                informers[resource].add_index(f"{self.name} index {name}", indexer)
        wakers = Wakers(self.resource, runner)
        wakers.on_own_changes(self._when, self._finalizer.name if self._finalizer else None)
        for child in self._owns:
            wakers.on_owned(child)
        for watched in self._watches:
            wakers.on_watched(watched)
        return ControlLoop(
            runner.queue,
            runner.run,
            self._workers,
            [*informers.values()],
            events,
            GRACE_SECONDS,
            on_error=runner.log_failure,
        )
