"""A counterexample as a story: one line for each step, and then the promise that it broke."""

from tests.exhaustive.cluster import START
from tests.simulation.objects import status_words


def transcript(story, violation):
    lines = []
    for (text, *writes), world in story:
        time = f"{world.cluster.now - START:4}s  "
        if text.startswith(("sync", "a second controller syncs")):
            lines += [time + text, *(f"{'':11}{_in_full(write)}" for write in writes)]
        else:
            lines.append(time + ": ".join([*map(_in_short, writes), text]))
    if write := getattr(violation, "write", None):
        lines.append(f"{'':7}{_in_short(write)}: lands")
    return "\n".join([*lines, f"BROKEN: {violation}"])


def _in_short(write):
    return f"{type(write.action).__name__} {write.request.name}"


def _in_full(write):
    if write.request.verb != "update_status":
        return _in_short(write)
    job = write.request.body
    return f"{_in_short(write)}: {status_words(job, {})}"
