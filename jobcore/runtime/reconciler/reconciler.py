"""A controller, declared: one function, and the resources whose changes call it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jobcore.backend import Backend
from jobcore.model.resources import Resource
from jobcore.model.wire import Json
from jobcore.runtime.client import ClientConfig
from jobcore.runtime.events import EventRecorder
from jobcore.runtime.informer import Indexer
from jobcore.runtime.manager import ControlLoop, ManagerContext, Runnable
from jobcore.runtime.reconciler.handlers import EventHandlers, Owned, Predicate, Watched
from jobcore.runtime.reconciler.runner import Finalizer, Reconcile, Runner

GRACE_SECONDS = 10  # Kubernetes kills a pod 30 s after SIGTERM, unless told otherwise.


class Reconciler(Runnable):
    """Calls `await reconcile(obj, client)` for each object of a resource. A Manager runs it.

    The function is called for each object at the start, and after each change to the object, to
    one of its children in `owns`, or to a related object in `watches`. Several changes may cause
    one call, so compare the state with the spec. There is one call at a time for each object, and
    none for an object that is being deleted: give a `finalizer` for that.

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

    def _check_joins(self, backend: Backend, others: Sequence[object]) -> None:
        if any(isinstance(each, Reconciler) and each.name == self.name for each in others):
            raise ValueError(f"two Reconcilers are named {self.name}: give one another name=")

    def _build_loop(self, context: ManagerContext) -> ControlLoop[Any]:
        informers = {
            resource: context.informers.informer_for(resource) for resource in self._cached
        }
        events = EventRecorder(context.backend, self.name)
        runner = Runner(
            ClientConfig(self.name, context.backend, events, informers, self.owns, self._indexes),
            self._reconcile,
            self._finalizer,
            self._expected_errors,
            self._timeout,
            context.queue_metrics(self.name) if context.queue_metrics else None,
        )
        for resource, indexes in self._indexes.items():
            for name, indexer in indexes.items():
                informers[resource].add_index(f"{self.name} index {name}", indexer)
        handlers = EventHandlers(self.name, self.resource, informers, runner.enqueue)
        handlers.enqueue_for_object(self._when, self._finalizer.name if self._finalizer else None)
        for child in self._owns:
            handlers.enqueue_for_owner(child)
        for watched in self._watches:
            handlers.enqueue_for_watched(watched)
        return ControlLoop(
            runner.queue,
            runner.run,
            self._workers,
            [*informers.values()],
            events,
            GRACE_SECONDS,
            on_error=runner.log_failure,
        )
