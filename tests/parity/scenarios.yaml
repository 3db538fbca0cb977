# Situations in which jobcore must end as the built-in controller does. player.py reads the format.
# recorded.yaml has what Kubernetes 1.34.3's controller did in each. `departs` gives the looks in
# which jobcore differs on purpose; docs/guarantees.md has the reasons.

- name: defaults
  also: [shapes, events]
- name: fixed-count
  spec: {completions: 5, parallelism: 2}
  steps: [{at: 4, look: true}]
  pods: [{after: 7}, {after: 7}, {}]
- name: work-queue-waits-for-all
  spec: {parallelism: 3}
  pods: [{after: 2}, {after: 10}, {after: 6, exit: 1}]
- name: zero-parallelism
  spec: {completions: 2, parallelism: 0}
  steps: [{at: 4, look: true, patch: {parallelism: 2}}]
- name: zero-completions
  spec: {completions: 0}

- name: never-limit-0
  spec: {backoffLimit: 0}
  pods: [{exit: 1}]
  also: [events]
- name: never-limit-2
  spec: {backoffLimit: 2}
  pods: [{exit: 1, after: 1}]
  also: [delays]
- name: success-resets-the-delay
  spec: {completions: 2}
  pods: [{exit: 1, after: 1}, {after: 1}, {exit: 1, after: 1}, {after: 1}]
  also: [delays]
- name: init-container-fails
  spec: {backoffLimit: 1}
  pod: {initContainers: [{name: setup, image: busybox}]}
  pods: [{exit: 1, init: true}]
  also: [delays]
- name: on-failure-limit-2
  spec: {backoffLimit: 2}
  pod: {restartPolicy: OnFailure}
  pods: [{restarts: 9, after: null}]
  steps: [{at: 6, look: true}]
  also: [events]
- name: on-failure-recovers
  spec: {backoffLimit: 3}
  pod: {restartPolicy: OnFailure}
  pods: [{restarts: 2}]
- name: one-failure-stops-the-others
  spec: {backoffLimit: 0, completions: 9, parallelism: 9}
  pods: [{after: 2}, {after: 2}, {after: 6, exit: 1}, {after: 30}]
- name: failed-waits-for-terminating-pods
  spec: {backoffLimit: 0, completions: 2, parallelism: 2}
  pods: [{exit: 1}, {after: null, stop_after: 12}]
  steps: [{at: 9, look: true}]
- name: pending-is-not-replaced
  pods: [{pending: true}]
  watch_for: 20

- name: deadline
  spec: {activeDeadlineSeconds: 5, completions: 2, parallelism: 2}
  pods: [{after: null}, {pending: true}]
  also: [events]
- name: suspend-and-resume
  spec: {completions: 2, parallelism: 2}
  pods: [{after: null}, {after: null}, {}]
  steps:
    - {at: 5, patch: {suspend: true}}
    - {at: 11, look: true, patch: {suspend: false}}
  also: [events]
- name: created-suspended-deadline-waits
  spec: {suspend: true, activeDeadlineSeconds: 9}
  steps: [{at: 12, look: true, patch: {suspend: false}}]
- name: scale-down-is-no-failure
  spec: {completions: 4, parallelism: 4, backoffLimit: 0}
  pods: [{after: null}, {pending: true}]
  steps: [{at: 5, patch: {parallelism: 1}}]
  watch_for: 12

- name: deleted-pod-counts-as-failed
  spec: {backoffLimit: 1}
  pods: [{after: null}]
  steps: [{at: 4, delete_pod: 0}, {at: 22, delete_pod: 1}]
- name: replace-while-terminating
  pods: [{after: null, stop_after: 22}, {after: 15}]
  steps: [{at: 4, delete_pod: 0, options: {gracePeriodSeconds: 25}}, {at: 21, look: true}]
- name: replace-only-when-failed
  spec: {podReplacementPolicy: Failed}
  pods: [{after: null, stop_after: 15}, {}]
  steps: [{at: 4, delete_pod: 0}, {at: 17, look: true}]
- name: finished-pod-deleted-stays-counted
  spec: {completions: 2}
  pods: [{}, {after: 10}]
  steps: [{at: 8, delete_pod: 0}]
- name: job-deleted-background
  spec: {completions: 3, parallelism: 3}
  pods: [{after: null}]
  steps: [{at: 5, delete_job: Background}]
  watch_for: 18
- name: job-deleted-orphan
  pods: [{after: null}]
  steps: [{at: 5, delete_job: Orphan}]
  watch_for: 18
- name: ttl
  spec: {ttlSecondsAfterFinished: 2}
  watch_for: 20
  steps: [{at: 18}]
- name: quota
  spec: {completions: 4, parallelism: 4, backoffLimit: 0}
  quota: 2
  pods: [{after: 4}]
  also: [events]

- name: policy-fail-job
  spec:
    podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [42]}}]}
  pods: [{exit: 1}, {exit: 42}]
  also: [events]
- name: policy-ignore-disruption
  spec:
    backoffLimit: 0
    podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
  pods: [{disrupted: true}, {}]
  also: [delays]

- name: indexed
  spec: {completionMode: Indexed, completions: 3, parallelism: 2}
  also: [shapes]
- name: indexed-intervals
  spec: {completionMode: Indexed, completions: 8, parallelism: 8}
  indexes: {2: [{after: null}], 6: [{after: null}]}
  watch_for: 10
- name: per-index-limit
  spec: {completionMode: Indexed, completions: 3, parallelism: 3, backoffLimitPerIndex: 1}
  indexes: {0: [{exit: 1}], 1: [{exit: 1}, {}]}
  also: [shapes]
- name: max-failed-indexes
  spec:
    {completionMode: Indexed, completions: 4, parallelism: 4, backoffLimitPerIndex: 0, maxFailedIndexes: 1}
  indexes: {0: [{exit: 1}], 1: [{exit: 1, after: 6}], 2: [{after: null}]}
- name: success-policy-leader
  spec:
    completionMode: Indexed
    completions: 3
    parallelism: 3
    successPolicy: {rules: [{succeededIndexes: "0"}]}
  pods: [{after: null}]
  indexes: {0: [{after: 4}]}
- name: elastic-indexed-shrinks
  spec: {completionMode: Indexed, completions: 4, parallelism: 4}
  indexes: {1: [{after: 14}], 2: [{after: null}]}
  steps: [{at: 7, look: true, patch: {completions: 2, parallelism: 2}}]

- name: resume-after-the-old-deadline
  departs:
    end:
      conditions:
        [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached, Suspended=False JobResumed]
      succeeded: 1
      has: [startTime, completionTime]
      podsCreated: 2
      podsPresent: {Succeeded: 1}
  spec: {activeDeadlineSeconds: 10}
  pods: [{after: null}, {after: 3}]
  steps: [{at: 4, patch: {suspend: true}}, {at: 14, look: true, patch: {suspend: false}}]
- name: suspended-zero-completions
  spec: {suspend: true, completions: 0}
  watch_for: 8
- name: deadline-zero
  spec: {activeDeadlineSeconds: 0}
  also: [events]
- name: deadline-lowered
  spec: {activeDeadlineSeconds: 500}
  pods: [{after: null}]
  steps: [{at: 6, patch: {activeDeadlineSeconds: 3}}]
- name: deadline-during-backoff
  spec: {activeDeadlineSeconds: 8}
  pods: [{exit: 1}]
- name: limit-lowered
  pods: [{exit: 1}]
  steps: [{at: 7, look: true, patch: {backoffLimit: 0}}]
- name: pod-leaves-the-selector
  pods: [{after: 20}, {after: 4}]
  steps: [{at: 4, unlabel_pod: 0}]
  also: [events]
- name: indexed-pod-leaves-the-selector
  spec: {completionMode: Indexed, completions: 2, parallelism: 2}
  pods: [{after: 8}, {after: 8}]
  steps: [{at: 4, unlabel_pod: 0}, {at: 7, look: true}]
  watch_for: 25
- name: job-recreated
  pods: [{after: null, stop_after: 8}, {after: 14}]
  steps: [{at: 4, delete_job: Background}, {at: 6, create_job: true}, {at: 10, look: true}]
- name: job-orphaned-and-recreated
  pods: [{after: null}, {}]
  steps: [{at: 4, delete_job: Orphan}, {at: 14, create_job: true}]
- name: manual-selector-adopts
  spec:
    manualSelector: true
    selector: {matchLabels: {app: x}}
    template:
      metadata: {labels: {app: x}, annotations: {note: hi}}
      spec: {nodeName: fake-node, restartPolicy: Never, containers: [{name: main, image: busybox}]}
  pods: [{after: 25}]
  steps: [{at: 4, delete_job: Orphan}, {at: 16, create_job: true}, {at: 20, look: true}]
  also: [shapes]
- name: manual-selector-adopts-a-finished-pod
  spec:
    manualSelector: true
    selector: {matchExpressions: [{key: app, operator: In, values: [x]}]}
    template:
      metadata: {labels: {app: x}}
      spec: {nodeName: fake-node, restartPolicy: Never, containers: [{name: main, image: busybox}]}
  steps: [{at: 8, delete_job: Orphan}, {at: 18, create_job: true}]
- name: job-deleted-foreground
  spec: {completions: 2, parallelism: 2}
  pods: [{after: null}]
  steps: [{at: 5, delete_job: Foreground}]
  watch_for: 22
- name: force-deleted-pod
  pods: [{after: null, stop_after: 30}, {}]
  steps: [{at: 4, delete_pod: 0, options: {gracePeriodSeconds: 0}}, {at: 9, look: true}]
- name: deleted-pod-exits-0-slowly
  spec: {backoffLimit: 0}
  pods: [{after: null, stop_after: 5, stop_exit: 0}]
  steps: [{at: 4, delete_pod: 0}]
- name: deleted-pod-exits-0-under-replace-failed
  spec: {backoffLimit: 0, podReplacementPolicy: Failed}
  pods: [{after: null, stop_after: 5, stop_exit: 0}]
  steps: [{at: 4, delete_pod: 0}]
- name: deleted-pod-exits-0-at-once
  departs:
    end:
      conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
      failed: 1
      has: [startTime]
      podsCreated: 1
  spec: {backoffLimit: 0}
  pods: [{after: null, stop_after: 0.05, stop_exit: 0}]
  steps: [{at: 5, delete_pod: 0}]
- name: deadline-with-replace-failed
  spec: {activeDeadlineSeconds: 8, podReplacementPolicy: Failed, completions: 2, parallelism: 2}
  pods: [{after: null, stop_after: 12, stop_exit: 0}]
  steps: [{at: 4, delete_pod: 0}, {at: 12, look: true}]
- name: suspend-with-replace-failed
  spec: {podReplacementPolicy: Failed}
  pods: [{after: null, stop_after: 12}, {}]
  steps: [{at: 4, patch: {suspend: true}}, {at: 8, look: true, patch: {suspend: false}}, {at: 12, look: true}]
- name: suspend-during-backoff
  pods: [{exit: 1}, {}]
  steps: [{at: 5, patch: {suspend: true}}, {at: 8, look: true, patch: {suspend: false}}]
  also: [delays]
- name: suspend-indexed
  spec: {completionMode: Indexed, completions: 3, parallelism: 3, backoffLimitPerIndex: 1}
  indexes: {0: [{}], 1: [{after: null}, {}], 2: [{after: null}, {}]}
  steps: [{at: 6, patch: {suspend: true}}, {at: 11, look: true, patch: {suspend: false}}]
  also: [shapes]
- name: suspend-work-queue-after-a-success
  spec: {parallelism: 2}
  pods: [{}, {after: null}]
  steps: [{at: 7, patch: {suspend: true}}]
  also: [events]
- name: suspend-a-failing-job
  spec: {backoffLimit: 0, completions: 2, parallelism: 2}
  pods: [{exit: 1}, {after: null, stop_after: 10}]
  steps: [{at: 7, patch: {suspend: true}}]
- name: work-queue-scaled-down-after-a-success
  spec: {parallelism: 3}
  pods: [{}, {after: 14}]
  steps: [{at: 6, patch: {parallelism: 1}}, {at: 10, look: true}]
- name: work-queue-fails-after-a-success
  spec: {parallelism: 2, backoffLimit: 0}
  pods: [{}, {after: 6, exit: 1}]
- name: scale-up
  spec: {completions: 4, parallelism: 1}
  pods: [{after: 10}]
  steps: [{at: 3, patch: {parallelism: 9}}, {at: 7, look: true}]
- name: restarts-are-summed
  spec: {backoffLimit: 3, completions: 2, parallelism: 2}
  pod: {restartPolicy: OnFailure}
  pods: [{restarts: 2, after: null}]
- name: init-restarts
  spec: {backoffLimit: 1}
  pod: {restartPolicy: OnFailure, initContainers: [{name: setup, image: busybox}]}
  pods: [{restarts: 5, init: true, after: null}]
- name: on-failure-limit-0
  spec: {backoffLimit: 0}
  pod: {restartPolicy: OnFailure}
  pods: [{restarts: 1, after: null}]
- name: restarts-under-never-do-not-count
  spec: {backoffLimit: 0}
  pod: {initContainers: [{name: setup, image: busybox, restartPolicy: Always}]}
  pods: [{restarts: 1, init: true, after: null}]
  others_run_for: 10
- name: policy-not-in-and-container
  spec:
    podFailurePolicy:
      rules:
        - {action: Count, onExitCodes: {containerName: main, operator: In, values: [3]}}
        - {action: FailJob, onExitCodes: {operator: NotIn, values: [1]}}
  pods: [{exit: 3}, {exit: 4}]
- name: policy-fail-job-on-condition
  spec:
    completions: 2
    parallelism: 2
    podFailurePolicy: {rules: [{action: FailJob, onPodConditions: [{type: DisruptionTarget}]}]}
  pods: [{disrupted: true}, {after: null}]
- name: policy-on-init-container
  spec:
    podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {containerName: setup, operator: In, values: [3]}}]}
  pod: {initContainers: [{name: setup, image: busybox}]}
  pods: [{exit: 3, init: true}]
- name: policy-ignores-sigterm-at-the-deadline
  spec:
    activeDeadlineSeconds: 5
    podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [143]}}]}
  pods: [{after: null, stop_after: 3}]
- name: policy-ignores-a-deleted-pod
  spec:
    backoffLimit: 0
    podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [143]}}]}
  pods: [{after: null, stop_after: 3}, {}]
  steps: [{at: 4, delete_pod: 0}]
  also: [delays]
- name: policy-fail-index
  spec:
    completionMode: Indexed
    completions: 3
    parallelism: 3
    backoffLimitPerIndex: 2
    podFailurePolicy:
      rules:
        - {action: FailIndex, onExitCodes: {operator: In, values: [42]}}
        - {action: Ignore, onExitCodes: {operator: In, values: [7]}}
  indexes: {0: [{exit: 42}], 1: [{exit: 7}, {exit: 1}, {}]}
  also: [shapes]
- name: per-index-backoff-holds-its-slot
  departs:
    at 8: {failed: 1, has: [startTime], podsCreated: 1, podsPresent: {Failed: 1}}
  spec: {completionMode: Indexed, completions: 3, parallelism: 1, backoffLimitPerIndex: 1}
  indexes: {0: [{exit: 1}, {}]}
  steps: [{at: 8, look: true}]
- name: per-index-with-a-global-limit
  spec: {completionMode: Indexed, completions: 3, parallelism: 3, backoffLimitPerIndex: 3, backoffLimit: 1}
  indexes: {0: [{exit: 1}], 1: [{exit: 1, after: 6}], 2: [{after: null}]}
- name: per-index-deleted-pod
  spec: {completionMode: Indexed, completions: 2, parallelism: 2, backoffLimitPerIndex: 0}
  indexes: {0: [{after: null, stop_after: 4}], 1: [{after: 12}]}
  steps: [{at: 4, delete_pod: 0}]
- name: indexed-retry-is-global
  spec: {completionMode: Indexed, completions: 3, parallelism: 1}
  indexes: {1: [{exit: 1}, {}]}
  also: [delays]
- name: indexed-keeps-its-own-variable
  spec: {completionMode: Indexed, completions: 1}
  pod:
    hostname: mine
    initContainers: [{name: setup, image: busybox, env: [{name: A, value: b}]}]
    containers: [{name: main, image: busybox, env: [{name: JOB_COMPLETION_INDEX, value: x}]}]
  also: [shapes]
- name: indexed-scale-down
  spec: {completionMode: Indexed, completions: 3, parallelism: 3}
  indexes: {0: [{pending: true}, {}], 1: [{after: 12}], 2: [{pending: true}, {}]}
  steps: [{at: 4, patch: {parallelism: 1}}, {at: 9, look: true}]
- name: elastic-grows
  spec: {completionMode: Indexed, completions: 2, parallelism: 2}
  indexes: {0: [{after: 14}]}
  steps: [{at: 6, patch: {completions: 4, parallelism: 4}}]
- name: elastic-shrinks-and-grows
  spec: {completionMode: Indexed, completions: 3, parallelism: 3}
  indexes: {0: [{after: 22}]}
  steps: [{at: 6, patch: {completions: 1, parallelism: 1}}, {at: 10, look: true, patch: {completions: 3, parallelism: 3}}]
- name: elastic-to-zero
  spec: {completionMode: Indexed, completions: 2, parallelism: 2}
  pods: [{after: null}]
  steps: [{at: 4, patch: {completions: 0, parallelism: 0}}]
- name: success-policy-count
  spec:
    completionMode: Indexed
    completions: 4
    parallelism: 4
    successPolicy: {rules: [{succeededIndexes: "0,3"}, {succeededIndexes: "1-3", succeededCount: 2}]}
  indexes: {0: [{after: null, stop_after: 8}], 1: [{}], 2: [{after: 6}], 3: [{after: null}]}
  steps: [{at: 11, look: true}]
  also: [events]
- name: success-policy-on-the-last-index
  spec: {completionMode: Indexed, completions: 2, parallelism: 2, successPolicy: {rules: [{succeededCount: 2}]}}
- name: success-policy-despite-a-failed-index
  spec:
    completionMode: Indexed
    completions: 3
    parallelism: 3
    backoffLimitPerIndex: 0
    successPolicy: {rules: [{succeededIndexes: "0"}]}
  indexes: {0: [{after: 7}], 1: [{exit: 1}], 2: [{after: null}]}
- name: quota-never-frees
  spec: {completions: 3, parallelism: 3}
  quota: 1
  pods: [{after: null}]
  watch_for: 10
- name: two-fail-together
  spec: {completions: 2, parallelism: 2}
  pods: [{exit: 1}, {exit: 1}, {}]
  also: [delays]
- name: template-finalizer-stays
  spec:
    template:
      metadata: {finalizers: [example.com/keep]}
      spec: {nodeName: fake-node, restartPolicy: Never, containers: [{name: main, image: busybox}]}
- name: suspend-meets-failjob
  spec:
    podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: NotIn, values: [1]}}]}
  pods: [{after: null, stop_after: 4}, {}]
  steps: [{at: 4, patch: {suspend: true}}, {at: 14, look: true, patch: {suspend: false}}]
  also: [events]
- name: ignore-rule-on-a-live-casualty
  spec:
    activeDeadlineSeconds: 6
    podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: Ready, status: "True"}]}]}
  pods: [{after: null, stop_after: 4}]
- name: quota-frees-late
  spec: {completions: 2, parallelism: 2}
  quota: 1
  pods: [{after: 17}, {after: 20}]
  steps: [{at: 24, look: true}]
  watch_for: 26
- name: success-policy-with-terminating-pod
  spec: {completionMode: Indexed, completions: 2, parallelism: 2, podReplacementPolicy: Failed, successPolicy: {rules: [{succeededIndexes: "0"}]}}
  indexes: {0: [{after: 7}], 1: [{after: null, stop_after: 10}]}
  steps: [{at: 4, delete_pod: 1}]
- name: work-queue-last-pod-deleted
  spec: {parallelism: 2, podReplacementPolicy: Failed}
  pods: [{}, {after: null, stop_after: 6, stop_exit: 0}]
  steps: [{at: 6, delete_pod: 1}, {at: 9, look: true}]
- name: restarts-of-a-deleted-pod
  spec: {backoffLimit: 2}
  pod: {restartPolicy: OnFailure}
  pods: [{restarts: 1, after: null, stop_after: 28}, {restarts: 1, after: 12}]
  steps: [{at: 7, delete_pod: 0, options: {gracePeriodSeconds: 40}}]
- name: elastic-regrows-a-failed-index
  departs:
    end:
      conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
      succeeded: 2
      failed: 2
      completedIndexes: 0,1
      has: [startTime, completionTime]
      podsCreated: 4
      podsPresent: {Failed: 2, Succeeded: 2}
  spec: {completionMode: Indexed, completions: 2, parallelism: 2, backoffLimitPerIndex: 1}
  indexes: {0: [{after: 34}], 1: [{exit: 1}, {exit: 1}, {}]}
  steps: [{at: 6, patch: {completions: 1, parallelism: 1}}, {at: 9, patch: {completions: 2, parallelism: 2}}]
  also: [shapes]
- name: suspended-then-limit-lowered
  pods: [{exit: 1}]
  steps: [{at: 6, patch: {suspend: true}}, {at: 9, patch: {backoffLimit: 0}}]
  also: [events]
- name: resume-and-complete-together
  spec: {completionMode: Indexed, completions: 2, parallelism: 2}
  indexes: {1: [{after: null}]}
  steps: [{at: 6, patch: {suspend: true}}, {at: 10, patch: {suspend: false, completions: 1, parallelism: 1}}]
  also: [events]
- name: suspend-with-deadline-zero
  spec: {suspend: true, activeDeadlineSeconds: 0}
  steps: [{at: 5, look: true, patch: {suspend: false}}]
  also: [events]
- name: scale-down-tie
  spec: {completionMode: Indexed, completions: 3, parallelism: 3}
  pods: [{after: 12}]
  steps: [{at: 5, patch: {parallelism: 0}}, {at: 9, look: true, patch: {parallelism: 3}}]
  also: [events, shapes]
