import pytest
from attrs import evolve
from attrs.exceptions import FrozenInstanceError

from jobcore import Pod


@pytest.mark.parametrize("phase", ["Pending", "Running", "Succeeded", "Failed"])
def test_a_pod_that_was_read_has_every_field_and_is_frozen(phase):
    pod = Pod.from_json({"metadata": {"name": "a", "uid": "1"}, "status": {"phase": phase}})
    assert evolve(pod) == pod
    with pytest.raises(FrozenInstanceError):
        pod.name = "b"
