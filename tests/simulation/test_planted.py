"""The simulation can fail: it catches each planted bug, for the right reason."""

from itertools import count, islice

import pytest

from tests.simulation.planted import BUGS
from tests.simulation.run import simulate
from tests.simulation.scenario import from_seed


@pytest.mark.parametrize("name", BUGS)
def test_a_planted_bug_is_caught(name, monkeypatch):
    plant, promises, needs = BUGS[name]
    plant(monkeypatch)
    results = map(simulate, islice(filter(needs, map(from_seed, count())), 300))
    caught = next((r for r in results if getattr(r.violation, "promise", None) in promises), None)
    assert caught, f"no seed broke any of {promises}"
    report = caught.report()
    assert f"--seed {caught.scenario.seed}" in report
    assert f"VIOLATION {caught.violation}" in report

    monkeypatch.undo()
    assert simulate(caught.scenario).violation is None
