"""Thousands of manifests, made by spoiling each value of the samples in samples.yaml in turn."""

from pathlib import Path

import yaml

from tests.validation.damage import places, replaced

SAMPLES = yaml.load(Path(__file__).with_name("samples.yaml").read_text(), yaml.CSafeLoader)
TEXTS = {"empty": "", "words": "A b", "up": "../a", "root": "/a", "long": "a" * 254}
NUMBERS = {"-1": -1, "0": 0, "7": 7, "70000": 70000, "2^33": 2**33}


def manifests(name):
    """A sample's manifests, each under a label that says how it was made."""
    sample = SAMPLES[name]
    if isinstance(sample, list):
        return {str(number): manifest(each) for number, each in enumerate(sample)}
    made = {"as it is": manifest(sample)}
    for place in places(sample):
        if len(place) > 1:
            for how, spoilt in spoil(sample, place):
                made[f"{'.'.join(map(str, place))} {how}"] = manifest(spoilt)
    return made


def spoil(sample, place):
    *above, key = place
    owner = sample
    for step in above:
        owner = owner[step]
    value = owner[key]
    if isinstance(owner, list):
        yield "twice", replaced(sample, above, [*owner, value])
    else:
        yield "absent", replaced(sample, above, {k: v for k, v in owner.items() if k != key})
        if above[-1] in ("labels", "annotations", "matchLabels", "nodeSelector", "limits"):
            yield "renamed", replaced(sample, above, owner | {"A b": value})
    for how, new in substitutes(value).items():
        if new != value:
            yield how, replaced(sample, place, new)


def substitutes(value):
    if isinstance(value, bool):
        return {"flipped": not value}
    if isinstance(value, int):
        return NUMBERS
    if isinstance(value, str):
        amounts = {"-1": "-1", "0": "0", "1.5": "1.5", "9Ti": "9Ti"} if value[0].isdigit() else {}
        return TEXTS | amounts
    return {"empty": type(value)()}


def manifest(sample):
    container = {"name": "main", "image": "busybox"} | sample.get("container", {})
    pod = {"restartPolicy": "Never", "containers": [container]} | sample.get("pod", {})
    spec = {"template": {"metadata": sample.get("template", {}), "spec": pod}}
    spec |= sample.get("job", {})
    kind = "CronJob" if "cron" in sample else "Job"
    if kind == "CronJob":
        spec = sample["cron"] | {"jobTemplate": {"spec": spec}}
    metadata = {"name": "work"} | sample.get("metadata", {})
    return {"apiVersion": "batch/v1", "kind": kind, "metadata": metadata, "spec": spec}
