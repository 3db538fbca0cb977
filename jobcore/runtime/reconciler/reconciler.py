"""A controller, declared: one function, and the resources whose changes call it."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Generic

from attrs import evolve

from jobcore.backend import Backend
from jobcore.conversion import ResourceOrClass, resource_of
from jobcore.model.resources import Resource, T, whole
from jobcore.runtime.client import ClientConfig
from jobcore.runtime.events import EventRecorder
from jobcore.runtime.informer import Indexer
from jobcore.runtime.manager import ControlLoop, ManagerContext, Runnable
from jobcore.runtime.objects import ObjectKey
from jobcore.runtime.reconciler.handlers import (
    EventHandlers,
    Names,
    Owned,
    Predicate,
    Watched,
    unless_misfit,
)
from jobcore.runtime.reconciler.runner import Finalizer, Reconcile, Runner
from jobcore.runtime.rights import EVENTS_RIGHT, Right, finalizers_right

GRACE_SECONDS = 10  # Kubernetes kills a pod 30 s after SIGTERM, unless told otherwise.


class Reconciler(Runnable, Generic[T]):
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

    Each function gets objects as their resource's class, if it has one. A predicate alone gets
    JSON: `when(old, new)` picks the changes to the resource itself that count, and an absent side
    is None. An object that does not fit its class gets an Event in place of a call.

    `reads` are resources to cache that wake nothing, and `indexes` serve `client.by_index`.
    `name` labels its metrics, its Events and the fields that it applies.
    """

    def __init__(
        self,
        resource: ResourceOrClass[T],
        reconcile: Reconcile[T],
        *,
        owns: Iterable[ResourceOrClass[Any] | Owned] = (),
        watches: Iterable[Watched[Callable[[T], Names]]] = (),
        reads: Iterable[ResourceOrClass[Any]] = (),
        when: Predicate | None = None,
        indexes: Mapping[Any, Mapping[str, Indexer[Any]]] | None = None,
        finalizer: Finalizer[T] | None = None,
        expected_errors: tuple[type[Exception], ...] = (),
        workers: int = 16,
        timeout: float | None = None,
        name: str | None = None,
    ) -> None:
        for argument, entries in (("owns", owns), ("watches", watches), ("reads", reads)):
            if not isinstance(entries, Iterable):
                raise TypeError(f"{argument} takes a list: write {argument}=[...]")
        self.resource = resource = resource_of(resource)
        self._reconcile, self._when = reconcile, when
        self._owns = [each if isinstance(each, Owned) else Owned(each) for each in owns]
        self._watches = list(watches)
        self._indexes = {resource_of(key): each for key, each in (indexes or {}).items()}
        self._finalizer, self._expected_errors = finalizer, expected_errors
        self._workers, self._timeout = workers, timeout
        self.name = name or str(resource)
        for watched in self._watches:
            if not isinstance(watched, Watched):
                raise TypeError(f"watches takes Watched(resource, keys), not {watched}")
        related: list[Owned | Watched] = [*self._owns, *self._watches]
        self._cached: list[Resource] = [resource, *(each.resource for each in related)]
        self._cached += [*map(resource_of, reads), *self._indexes]
        self._wake: Callable[[ObjectKey], object] | None = None
        self._check()

    @property
    def owns(self) -> list[Resource]:
        """The resources of its children."""
        return [each.resource for each in self._owns]

    def wake(self, name: str, namespace: str | None = None) -> None:
        """Have an object reconciled soon, as for a webhook or a timer. Any thread may call it.

        It does nothing while the Manager is not working: each object is reconciled at its start.
        """
        if bool(namespace) != self.resource.namespaced:
            needs = "needs a" if self.resource.namespaced else "has no"
            raise ValueError(f"a {self.resource.kind} {needs} namespace")
        if self._wake:
            self._wake(ObjectKey(whole(self.resource), namespace or "", name))

    def _rights(self) -> Iterator[Right]:
        own = self.resource
        for each in dict.fromkeys(self._cached):
            writes = "create update patch delete" if each in self.owns else "patch" * (each == own)
            yield Right(each, f"get list watch {writes}", namespaces=each.narrowing.namespaces)
        about_own = [Right(own, "update", "status"), *([finalizers_right(own)] * bool(self._owns))]
        yield from (evolve(each, namespaces=own.narrowing.namespaces) for each in about_own)
        # The Events of an object that has no namespace are kept in `default`.
        homes = own.narrowing.namespaces if own.namespaced else ("default",)
        yield evolve(EVENTS_RIGHT, namespaces=homes)

    def _check(self) -> None:
        for each in self._cached:
            if any(each == other and each.narrowing != other.narrowing for other in self._cached):
                raise ValueError(
                    f"a Reconciler has one cache of {each}: narrow it alike throughout"
                )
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
        config = ClientConfig(
            self.name, context.backend, events, informers, self.owns, self._indexes
        )
        runner = Runner(
            self.resource,
            config,
            self._reconcile,
            self._finalizer,
            self._expected_errors,
            self._timeout,
            context.queue_metrics(self.name) if context.queue_metrics else None,
        )
        for resource, indexes in self._indexes.items():
            for name, indexer in indexes.items():
                keys = partial(unless_misfit, resource, indexer)
                informers[resource].add_index(f"{self.name} index {name}", keys)
        loop = asyncio.get_running_loop()
        self._wake = lambda key: (
            loop.is_closed() or loop.call_soon_threadsafe(runner.queue.add, key)
        )
        handlers = EventHandlers(config, self.resource, runner.enqueue)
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
