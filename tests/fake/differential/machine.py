"""A Hypothesis state machine that sends each request to both servers, and compares the answers.

    python -m tests.fake.differential.machine --requests 20000 --seed 1

A difference is shrunk, and printed as a line for found.jsonl. Add it there once it is fixed.
"""

import argparse
import json
from collections import Counter
from random import Random

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.fake.differential.builtin import SUBJECTS
from tests.fake.differential.custom import custom_subject
from tests.fake.differential.requests import VERBS, draw_request
from tests.fake.differential.servers import FakeServer, OneObject, RealServer
from tests.fake.server.transcript import differences
from tests.support.control_plane import InstalledControlPlane

STEPS = 25
SEEDS = st.integers(0, 2**64)
# A new CRD costs two seconds, so each serves many objects.
REQUESTS_PER_CRD = 300


class TwoServers(RuleBasedStateMachine):
    def __init__(self, real, definitions, codes):
        super().__init__()
        self._real, self._definitions, self._codes = real, definitions, codes
        self._objects, self._steps = [], []

    @initialize(number=SEEDS, verb=st.sampled_from(["create", "apply"]))
    def choose_a_kind(self, number, verb):
        random = Random(number)
        subject = random.choice(self._definitions if random.random() < 0.3 else SUBJECTS)
        self._subject = subject
        self._about = [subject.api_version, subject.plural, subject.kind, subject.definition]
        self._objects = [OneObject(each, *self._about) for each in (self._real, FakeServer())]
        assert [each.definition_answer for each in self._objects] == [None, None]
        self.send(verb, number)

    @rule(verb=st.sampled_from(["apply", "apply", *VERBS]), number=SEEDS)
    def send(self, verb, number):
        if not self._objects[0].is_comparable:
            return
        request = draw_request(self._subject, verb, Random(f"{number} {verb} {self._subject.kind}"))
        real, fake = (each.answer(request) for each in self._objects)
        self._codes.update(filter(None, [real["code"]]))
        self._steps.append([request, real])
        lines = [*differences(real, fake), json.dumps({"about": self._about, "steps": self._steps})]
        assert real == fake, "\n".join(lines)

    def teardown(self):
        for each in self._objects:
            each.close()


def compare(plane, requests, first_seed):
    """Returns how often the real server gave each status code."""
    real, codes, random = RealServer(plane), Counter(), Random(first_seed)
    try:
        while codes.total() < requests:
            definitions = [custom_subject(random)]
            run_state_machine_as_test(
                seed(random.getrandbits(64))(lambda d=definitions: TwoServers(real, d, codes)),
                settings=settings(
                    max_examples=min(requests, 3 * REQUESTS_PER_CRD) // STEPS,
                    stateful_step_count=STEPS,
                    deadline=None,
                    database=None,
                    phases=[Phase.generate, Phase.shrink],
                    suppress_health_check=list(HealthCheck),
                    report_multiple_bugs=False,
                ),
            )
    finally:
        real.close()
    return codes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with InstalledControlPlane() as plane:
        answers = compare(plane, arguments.requests, arguments.seed)
    print(f"{answers.total():,} requests got the same answers: {dict(sorted(answers.items()))}")
