"""Arbitrary JSON put at an arbitrary place of a valid document."""

from hypothesis import strategies as st

_WORDS = ("", "a", "A b", "Indexed", "Always", "In", "1-2", "1Gi", "name", "$patch", "delete", "é/")
ANY_JSON = st.recursive(
    st.sampled_from((None, True, False, 0, 1, -1, 2**31, 2**63 - 1, 0.5, 1e300, *_WORDS)),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_WORDS), inner, max_size=2)
    ),
    max_leaves=3,
)


def places(value):
    yield ()
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from ((key, *rest) for rest in places(value[key]))


def replaced(value, place, new):
    if not place:
        return new
    copy = value.copy()
    copy[place[0]] = replaced(value[place[0]], place[1:], new)
    return copy


def damaged(document):
    return st.builds(replaced, st.just(document), st.sampled_from([*places(document)]), ANY_JSON)


_CONTAINER = {
    "name": "main",
    "image": "busybox",
    "ports": [{"name": "web", "containerPort": 80, "protocol": "TCP"}],
    "env": [
        {"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        {"name": "B", "valueFrom": {"secretKeyRef": {"name": "a", "key": "a"}}},
    ],
    "envFrom": [{"configMapRef": {"name": "a"}}],
    "resources": {"requests": {"cpu": "1"}, "limits": {"cpu": 2}},
    "volumeMounts": [{"name": "a", "mountPath": "/a", "subPath": "b"}],
    "livenessProbe": {"httpGet": {"port": 80}},
}
FULL_JOB_SPEC = {
    "parallelism": 2,
    "completions": 3,
    "completionMode": "Indexed",
    "backoffLimitPerIndex": 1,
    "maxFailedIndexes": 1,
    "managedBy": "example.com/me",
    "manualSelector": True,
    "selector": {
        "matchLabels": {"a": "b"},
        "matchExpressions": [{"key": "a", "operator": "In", "values": ["b"]}],
    },
    "podFailurePolicy": {
        "rules": [
            {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [1, 2]}},
            {"action": "Ignore", "onPodConditions": [{"type": "X", "status": "True"}]},
        ]
    },
    "successPolicy": {"rules": [{"succeededIndexes": "0-1", "succeededCount": 1}]},
    "template": {
        "metadata": {"labels": {"a": "b"}, "annotations": {"a": "b"}},
        "spec": {
            "restartPolicy": "Never",
            "hostname": "a",
            "containers": [_CONTAINER],
            "initContainers": [{"name": "side", "image": "a", "restartPolicy": "Always"}],
            "volumes": [{"name": "a", "configMap": {"name": "a"}}],
            "tolerations": [{"key": "a", "operator": "Exists"}],
        },
    },
}
