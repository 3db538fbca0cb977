# The jobcore.dev/ policies, in the format of scenarios.yaml. `expect` names only what must hold.

- name: finish-keeps-all-nine
  annotations: {jobcore.dev/on-failure: Finish}
  spec: {backoffLimit: 0, completions: 9, parallelism: 9}
  pods: [{}, {}, {after: 6, exit: 1}, {after: 14, exit: 1}, {after: 17}]
  steps: [{at: 11, look: true}]
  expect:
    at 11: {conditions: [FailureTarget=True BackoffLimitExceeded], active: 6, podsCreated: 9}
    end:
      conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
      succeeded: 7
      failed: 2
      podsCreated: 9
      podsPresent: {Failed: 2, Succeeded: 7}
      podsWithFinalizer: 0

- name: stop-keeps-the-crash-looping-pod
  annotations: {jobcore.dev/on-failure: Stop}
  spec: {backoffLimit: 2}
  pod: {restartPolicy: OnFailure}
  pods: [{restarts: 9, after: null}]
  expect:
    end:
      conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
      failed: 1
      podsCreated: 1
      podsPresent: {Failed: 1}
      podsWithFinalizer: 0

- name: backoff-max
  annotations: {jobcore.dev/backoff-max: 10s}
  spec: {backoffLimit: 3}
  pods: [{exit: 1, after: 1}]
  also: [delays]
  expect: {delays: [10, 10, 10], end: {failed: 4, podsCreated: 4}}

- name: keep-first-and-last-failed-pod
  annotations: {jobcore.dev/backoff-base: 0s, jobcore.dev/keep-failed-pods: "2"}
  spec: {backoffLimit: 5}
  pods: [{exit: 1, after: 1}]
  also: [survivors]
  expect: {survivors: [0, 5], end: {failed: 6, podsCreated: 6, podsWithFinalizer: 0}}

- name: pending-timeout
  annotations: {jobcore.dev/pending-timeout: 5s}
  spec: {backoffLimit: 1}
  pods: [{pending: ImagePullBackOff}, {}]
  expect:
    end: {succeeded: 1, failed: 1, podsCreated: 2, podsPresent: {Failed: 1, Succeeded: 1}}

- name: says-why-it-waits
  pods: [{pending: ImagePullBackOff}]
  watch_for: 8
  also: [waiting]
  expect: {waiting: [ImagePullBackOff], end: {active: 1, podsCreated: 1}}

- name: bad-annotation-runs-nothing
  annotations: {jobcore.dev/on-failure: Finnish}
  watch_for: 8
  also: [waiting]
  expect: {waiting: [InvalidAnnotation], end: {podsCreated: 0}}
