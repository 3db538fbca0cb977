"""Visiting every state of a case: first with no fault, then with one, and so on."""

import gc
from collections import Counter
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

from tests.exhaustive.documents import forget_everything
from tests.exhaustive.judge import NO_RUNAWAY
from tests.exhaustive.transcript import transcript
from tests.exhaustive.world import (
    crash_in,
    faults_in,
    first_world,
    judged_more_strictly,
    steps_from,
)
from tests.simulation.objects import Violation, condition


class Finding(NamedTuple):
    states: int
    endings: frozenset  # The reasons with which the Job was seen to finish.
    violation: Violation | None = None
    transcript: str = ""


def search(case, bound):
    """A counterexample has as few faults as any."""
    with _memory_of_its_own():
        graph = _Graph(first_world(case, bound.failures))
        try:
            graph.explore(bound.faults)
        except Violation as violation:
            story = transcript(graph.story(), violation)
            return Finding(len(graph.worlds), frozenset(), violation, story)
        return Finding(len(graph.worlds), _endings(graph.worlds))


class _Graph:
    """Worlds are numbered as they are found. One that fewer faults reach is not visited again."""

    def __init__(self, first):
        self.worlds = [first]
        self._numbers = {first: 0}
        self._parents = [None]
        self._successors = []
        self._visiting = 0
        self._loop = []

    def explore(self, faults):
        self._visit_new_worlds()
        struck = 0
        for _ in range(faults):
            layer, struck = range(struck, len(self.worlds)), len(self.worlds)
            for number in layer:
                self._follow(number, faults_in)
            self._visit_new_worlds()
        if loop := _find_loop(self._successors):
            self._visiting, *self._loop = loop
            raise Violation(NO_RUNAWAY, f"the last {len(self._loop)} steps repeat for ever")

    def story(self):
        """The steps to the world that was being visited, each as its label and its result."""
        path = [self._visiting]
        while path[-1]:
            path.append(self._parents[path[-1]])
        worlds = [self.worlds[number] for number in (*path[::-1], *self._loop)]
        return [(_label(before, after), after) for before, after in pairwise(worlds)]

    def _visit_new_worlds(self):
        while (number := len(self._successors)) < len(self.worlds):
            following = self._follow(number, steps_from)
            # While its view lags, a controller may well repeat a write that is refused.
            self._successors.append(() if self.worlds[number].lagging else following)
            self._follow(number, crash_in)

    def _follow(self, number, steps):
        self._visiting, following, numbers = number, [], self._numbers
        for _, after in steps(self.worlds[number]):
            known = numbers.get(after)
            if known is None:
                if any(map(numbers.__contains__, judged_more_strictly(after))):
                    continue
                known = numbers[after] = len(self.worlds)
                self.worlds.append(after)
                self._parents.append(number)
            following.append(known)
        return tuple(following)


def _label(before, after):
    both = (step for steps in (steps_from, crash_in, faults_in) for step in steps(before))
    return next(label for label, world in both if world == after)


@contextmanager
def _memory_of_its_own():
    gc.disable()  # States hold no cycles, and looking for some would take half of the time.
    try:
        yield
    finally:
        forget_everything()
        gc.enable()


def _find_loop(successors):
    """A path that ends where it starts. States that nothing leads to are peeled off to find it."""
    entries = Counter(after for following in successors for after in following)
    peeled = [number for number in range(len(successors)) if not entries[number]]
    for number in peeled:
        for after in successors[number]:
            entries[after] -= 1
            if not entries[after]:
                peeled.append(after)
    if len(peeled) == len(successors):
        return None
    before = {after: number for number in +entries for after in successors[number]}
    path = [min(+entries)]
    while path.count(path[-1]) == 1:
        path.append(before[path[-1]])
    return path[path.index(path[-1]) :][::-1]


def _endings(worlds):
    jobs = {world.cluster.job for world in worlds} - {None}
    endings = (condition(job.json, "Complete") or condition(job.json, "Failed") for job in jobs)
    return frozenset(ending["reason"] for ending in endings if ending)
