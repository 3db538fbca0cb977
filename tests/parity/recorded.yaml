# What the Job controller of Kubernetes 1.34.3 did in each scenario, on a real control plane.
defaults:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 1
    podsPresent: {Succeeded: 1}
  shapes:
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-name: job,
      controller-uid: JOB-UID, job-name: job}
    annotations: {}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: null
    env: [null]
  events: [Normal Completed, Normal SuccessfulCreate]
fixed-count:
  at 4:
    active: 2
    ready: 2
    has: [startTime]
    podsCreated: 2
    podsPresent: {Running: 2}
    podsWithFinalizer: 2
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 5
    has: [startTime, completionTime]
    podsCreated: 5
    podsPresent: {Succeeded: 5}
work-queue-waits-for-all:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 2
    failed: 1
    has: [startTime, completionTime]
    podsCreated: 3
    podsPresent: {Failed: 1, Succeeded: 2}
zero-parallelism:
  at 4:
    has: [startTime]
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 2
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Succeeded: 2}
zero-completions:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    has: [startTime, completionTime]
never-limit-0:
  end:
    conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
    failed: 1
    has: [startTime]
    podsCreated: 1
    podsPresent: {Failed: 1}
  events: [Normal SuccessfulCreate, Warning BackoffLimitExceeded]
never-limit-2:
  end:
    conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
    failed: 3
    has: [startTime]
    podsCreated: 3
    podsPresent: {Failed: 3}
  delays: [10, 20]
success-resets-the-delay:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 2
    failed: 2
    has: [startTime, completionTime]
    podsCreated: 4
    podsPresent: {Failed: 2, Succeeded: 2}
  delays: [10, 0, 10]
init-container-fails:
  end:
    conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
    failed: 2
    has: [startTime]
    podsCreated: 2
    podsPresent: {Failed: 2}
  delays: [10]
on-failure-limit-2:
  at 6:
    active: 1
    ready: 1
    has: [startTime]
    podsCreated: 1
    podsPresent: {Running: 1}
    podsWithFinalizer: 1
  end:
    conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
    failed: 1
    has: [startTime]
    podsCreated: 1
  events: [Normal SuccessfulCreate, Normal SuccessfulDelete, Warning BackoffLimitExceeded]
on-failure-recovers:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 1
    podsPresent: {Succeeded: 1}
one-failure-stops-the-others:
  end:
    conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
    succeeded: 2
    failed: 7
    has: [startTime]
    podsCreated: 9
    podsPresent: {Failed: 1, Succeeded: 2}
failed-waits-for-terminating-pods:
  at 9:
    conditions: [FailureTarget=True BackoffLimitExceeded]
    terminating: 1
    failed: 2
    has: [startTime]
    podsCreated: 2
    podsPresent: {Failed: 1, Running: 1}
  end:
    conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
    failed: 2
    has: [startTime]
    podsCreated: 2
    podsPresent: {Failed: 1}
pending-is-not-replaced:
  end:
    active: 1
    has: [startTime]
    podsCreated: 1
    podsPresent: {Pending: 1}
    podsWithFinalizer: 1
deadline:
  end:
    conditions: [Failed=True DeadlineExceeded, FailureTarget=True DeadlineExceeded]
    failed: 2
    has: [startTime]
    podsCreated: 2
  events: [Normal SuccessfulCreate, Normal SuccessfulDelete, Warning DeadlineExceeded]
suspend-and-resume:
  at 11:
    conditions: [Suspended=True JobSuspended]
    has: [startTime]
    podsCreated: 2
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached,
      Suspended=False JobResumed]
    succeeded: 2
    has: [startTime, completionTime]
    podsCreated: 4
    podsPresent: {Succeeded: 2}
  events: [Normal Completed, Normal Resumed, Normal SuccessfulCreate, Normal SuccessfulDelete,
    Normal Suspended]
created-suspended-deadline-waits:
  at 12:
    conditions: [Suspended=True JobSuspended]
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached,
      Suspended=False JobResumed]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 1
    podsPresent: {Succeeded: 1}
scale-down-is-no-failure:
  end:
    active: 1
    ready: 1
    has: [startTime]
    podsCreated: 4
    podsPresent: {Running: 1}
    podsWithFinalizer: 1
deleted-pod-counts-as-failed:
  end:
    conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
    failed: 2
    has: [startTime]
    podsCreated: 2
replace-while-terminating:
  at 21:
    active: 1
    ready: 1
    terminating: 1
    failed: 1
    has: [startTime]
    podsCreated: 2
    podsPresent: {Running: 2}
    podsWithFinalizer: 1
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    failed: 1
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Succeeded: 1}
replace-only-when-failed:
  at 17:
    terminating: 1
    has: [startTime]
    podsCreated: 1
    podsPresent: {Running: 1}
    podsWithFinalizer: 1
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    failed: 1
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Succeeded: 1}
finished-pod-deleted-stays-counted:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 2
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Succeeded: 1}
job-deleted-background:
  end: {podsCreated: 3}
job-deleted-orphan:
  end:
    podsCreated: 1
    podsPresent: {Running: 1}
ttl:
  end: {podsCreated: 1}
quota:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 4
    has: [startTime, completionTime]
    podsCreated: 4
    podsPresent: {Succeeded: 4}
  events: [Normal Completed, Normal SuccessfulCreate, Warning FailedCreate]
policy-fail-job:
  end:
    conditions: [Failed=True PodFailurePolicy, FailureTarget=True PodFailurePolicy]
    failed: 2
    has: [startTime]
    podsCreated: 2
    podsPresent: {Failed: 2}
  events: [Normal SuccessfulCreate, Warning PodFailurePolicy]
policy-ignore-disruption:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Failed: 1, Succeeded: 1}
  delays: [10]
indexed:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 3
    completedIndexes: 0-2
    has: [startTime, completionTime]
    podsCreated: 3
    podsPresent: {Succeeded: 3}
  shapes:
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '0',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-0
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '1',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '1'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-1
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '2',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '2'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-2
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
indexed-intervals:
  end:
    active: 2
    ready: 2
    succeeded: 6
    completedIndexes: 0,1,3-5,7
    has: [startTime]
    podsCreated: 8
    podsPresent: {Running: 2, Succeeded: 6}
    podsWithFinalizer: 2
per-index-limit:
  end:
    conditions: [Failed=True FailedIndexes, FailureTarget=True FailedIndexes]
    succeeded: 2
    failed: 3
    completedIndexes: 1,2
    failedIndexes: '0'
    has: [startTime]
    podsCreated: 5
    podsPresent: {Failed: 3, Succeeded: 2}
  shapes:
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '0',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-index-failure-count: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-0
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '0',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-index-failure-count: '1'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-0
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '1',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-index-failure-count: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-1
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '1',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-index-failure-count: '1'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-1
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '2',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '2', batch.kubernetes.io/job-index-failure-count: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-2
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
max-failed-indexes:
  end:
    conditions: [Failed=True MaxFailedIndexesExceeded, FailureTarget=True MaxFailedIndexesExceeded]
    succeeded: 1
    failed: 3
    completedIndexes: '3'
    failedIndexes: 0,1
    has: [startTime]
    podsCreated: 4
    podsPresent: {Failed: 2, Succeeded: 1}
success-policy-leader:
  end:
    conditions: [Complete=True SuccessPolicy, SuccessCriteriaMet=True SuccessPolicy]
    succeeded: 1
    completedIndexes: '0'
    has: [startTime, completionTime]
    podsCreated: 3
    podsPresent: {Succeeded: 1}
elastic-indexed-shrinks:
  at 7:
    active: 2
    ready: 2
    succeeded: 2
    completedIndexes: 0,3
    has: [startTime]
    podsCreated: 4
    podsPresent: {Running: 2, Succeeded: 2}
    podsWithFinalizer: 2
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 2
    completedIndexes: 0,1
    has: [startTime, completionTime]
    podsCreated: 4
    podsPresent: {Succeeded: 3}
resume-after-the-old-deadline:
  at 14:
    conditions: [Suspended=True JobSuspended]
    has: [startTime]
    podsCreated: 1
  end:
    conditions: [Failed=True DeadlineExceeded, FailureTarget=True DeadlineExceeded,
      Suspended=True JobSuspended]
    has: [startTime]
    podsCreated: 1
suspended-zero-completions:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    has: [completionTime]
deadline-zero:
  end:
    conditions: [Failed=True DeadlineExceeded, FailureTarget=True DeadlineExceeded]
    has: [startTime]
  events: [Warning DeadlineExceeded]
deadline-lowered:
  end:
    conditions: [Failed=True DeadlineExceeded, FailureTarget=True DeadlineExceeded]
    failed: 1
    has: [startTime]
    podsCreated: 1
deadline-during-backoff:
  end:
    conditions: [Failed=True DeadlineExceeded, FailureTarget=True DeadlineExceeded]
    failed: 1
    has: [startTime]
    podsCreated: 1
    podsPresent: {Failed: 1}
limit-lowered:
  at 7:
    failed: 1
    has: [startTime]
    podsCreated: 1
    podsPresent: {Failed: 1}
  end:
    conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
    failed: 1
    has: [startTime]
    podsCreated: 1
    podsPresent: {Failed: 1}
pod-leaves-the-selector:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Running: 1, Succeeded: 1}
  events: [Normal Completed, Normal SuccessfulCreate]
indexed-pod-leaves-the-selector:
  at 7:
    active: 2
    ready: 2
    has: [startTime]
    podsCreated: 3
    podsPresent: {Running: 3}
    podsWithFinalizer: 2
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 2
    completedIndexes: 0,1
    has: [startTime, completionTime]
    podsCreated: 3
    podsPresent: {Succeeded: 3}
job-recreated:
  at 10:
    active: 1
    ready: 1
    has: [startTime]
    podsCreated: 2
    podsPresent: {Running: 2}
    podsWithFinalizer: 1
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Succeeded: 1}
job-orphaned-and-recreated:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Running: 1, Succeeded: 1}
manual-selector-adopts:
  at 20:
    active: 1
    ready: 1
    has: [startTime]
    podsCreated: 1
    podsPresent: {Running: 1}
    podsWithFinalizer: 1
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 1
    podsPresent: {Succeeded: 1}
  shapes:
  - labels: {app: x}
    annotations: {note: hi}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: null
    env: [null]
manual-selector-adopts-a-finished-pod:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 1
    podsPresent: {Succeeded: 1}
job-deleted-foreground:
  end: {podsCreated: 2}
force-deleted-pod:
  at 9:
    failed: 1
    has: [startTime]
    podsCreated: 1
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    failed: 1
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Succeeded: 1}
deleted-pod-exits-0-slowly:
  end:
    conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
    failed: 1
    has: [startTime]
    podsCreated: 1
deleted-pod-exits-0-under-replace-failed:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 1
deleted-pod-exits-0-at-once:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 1
deadline-with-replace-failed:
  at 12:
    conditions: [FailureTarget=True DeadlineExceeded]
    terminating: 2
    failed: 2
    has: [startTime]
    podsCreated: 2
    podsPresent: {Running: 2}
  end:
    conditions: [Failed=True DeadlineExceeded, FailureTarget=True DeadlineExceeded]
    failed: 2
    has: [startTime]
    podsCreated: 2
suspend-with-replace-failed:
  at 8:
    conditions: [Suspended=True JobSuspended]
    terminating: 1
    has: [startTime]
    podsCreated: 1
    podsPresent: {Running: 1}
  at 12:
    conditions: [Suspended=False JobResumed]
    terminating: 1
    has: [startTime]
    podsCreated: 1
    podsPresent: {Running: 1}
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached,
      Suspended=False JobResumed]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Succeeded: 1}
suspend-during-backoff:
  at 8:
    conditions: [Suspended=True JobSuspended]
    failed: 1
    has: [startTime]
    podsCreated: 1
    podsPresent: {Failed: 1}
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached,
      Suspended=False JobResumed]
    succeeded: 1
    failed: 1
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Failed: 1, Succeeded: 1}
  delays: [10]
suspend-indexed:
  at 11:
    conditions: [Suspended=True JobSuspended]
    succeeded: 1
    completedIndexes: '0'
    has: [startTime]
    podsCreated: 3
    podsPresent: {Succeeded: 1}
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached,
      Suspended=False JobResumed]
    succeeded: 3
    completedIndexes: 0-2
    has: [startTime, completionTime]
    podsCreated: 5
    podsPresent: {Succeeded: 3}
  shapes:
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '0',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-index-failure-count: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-0
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '1',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-index-failure-count: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-1
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '1',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-index-failure-count: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-1
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '2',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '2', batch.kubernetes.io/job-index-failure-count: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-2
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '2',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '2', batch.kubernetes.io/job-index-failure-count: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-2
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
suspend-work-queue-after-a-success:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Succeeded: 1}
  events: [Normal Completed, Normal SuccessfulCreate, Normal SuccessfulDelete]
suspend-a-failing-job:
  end:
    conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
    failed: 2
    has: [startTime]
    podsCreated: 2
    podsPresent: {Failed: 1}
work-queue-scaled-down-after-a-success:
  at 10:
    active: 2
    ready: 2
    succeeded: 1
    has: [startTime]
    podsCreated: 3
    podsPresent: {Running: 2, Succeeded: 1}
    podsWithFinalizer: 2
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 3
    has: [startTime, completionTime]
    podsCreated: 3
    podsPresent: {Succeeded: 3}
work-queue-fails-after-a-success:
  end:
    conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
    succeeded: 1
    failed: 1
    has: [startTime]
    podsCreated: 2
    podsPresent: {Failed: 1, Succeeded: 1}
scale-up:
  at 7:
    active: 4
    ready: 4
    has: [startTime]
    podsCreated: 4
    podsPresent: {Running: 4}
    podsWithFinalizer: 4
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 4
    has: [startTime, completionTime]
    podsCreated: 4
    podsPresent: {Succeeded: 4}
restarts-are-summed:
  end:
    conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
    failed: 2
    has: [startTime]
    podsCreated: 2
init-restarts:
  end:
    conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
    failed: 1
    has: [startTime]
    podsCreated: 1
on-failure-limit-0:
  end:
    conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
    failed: 1
    has: [startTime]
    podsCreated: 1
restarts-under-never-do-not-count:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 1
    podsPresent: {Succeeded: 1}
policy-not-in-and-container:
  end:
    conditions: [Failed=True PodFailurePolicy, FailureTarget=True PodFailurePolicy]
    failed: 2
    has: [startTime]
    podsCreated: 2
    podsPresent: {Failed: 2}
policy-fail-job-on-condition:
  end:
    conditions: [Failed=True PodFailurePolicy, FailureTarget=True PodFailurePolicy]
    failed: 2
    has: [startTime]
    podsCreated: 2
    podsPresent: {Failed: 1}
policy-on-init-container:
  end:
    conditions: [Failed=True PodFailurePolicy, FailureTarget=True PodFailurePolicy]
    failed: 1
    has: [startTime]
    podsCreated: 1
    podsPresent: {Failed: 1}
policy-ignores-sigterm-at-the-deadline:
  end:
    conditions: [Failed=True DeadlineExceeded, FailureTarget=True DeadlineExceeded]
    failed: 1
    has: [startTime]
    podsCreated: 1
policy-ignores-a-deleted-pod:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Succeeded: 1}
  delays: [10]
policy-fail-index:
  end:
    conditions: [Failed=True FailedIndexes, FailureTarget=True FailedIndexes]
    succeeded: 2
    failed: 2
    completedIndexes: 1,2
    failedIndexes: '0'
    has: [startTime]
    podsCreated: 5
    podsPresent: {Failed: 3, Succeeded: 2}
  shapes:
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '0',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-index-failure-count: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-0
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '1',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-index-failure-count: '0',
      batch.kubernetes.io/job-index-ignored-failure-count: '1'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-1
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '1',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-index-failure-count: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-1
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '1',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-index-failure-count: '1',
      batch.kubernetes.io/job-index-ignored-failure-count: '1'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-1
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '2',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '2', batch.kubernetes.io/job-index-failure-count: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-2
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
per-index-backoff-holds-its-slot:
  at 8:
    has: [startTime]
    podsCreated: 1
    podsPresent: {Failed: 1}
    podsWithFinalizer: 1
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 3
    failed: 1
    completedIndexes: 0-2
    has: [startTime, completionTime]
    podsCreated: 4
    podsPresent: {Failed: 1, Succeeded: 3}
per-index-with-a-global-limit:
  end:
    conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
    failed: 3
    has: [startTime]
    podsCreated: 3
    podsPresent: {Failed: 2}
per-index-deleted-pod:
  end:
    conditions: [Failed=True FailedIndexes, FailureTarget=True FailedIndexes]
    succeeded: 1
    failed: 1
    completedIndexes: '1'
    failedIndexes: '0'
    has: [startTime]
    podsCreated: 2
    podsPresent: {Succeeded: 1}
indexed-retry-is-global:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 3
    failed: 1
    completedIndexes: 0-2
    has: [startTime, completionTime]
    podsCreated: 4
    podsPresent: {Failed: 1, Succeeded: 3}
  delays: [0, 10, 0]
indexed-keeps-its-own-variable:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    completedIndexes: '0'
    has: [startTime, completionTime]
    podsCreated: 1
    podsPresent: {Succeeded: 1}
  shapes:
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '0',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-0
    env:
    - - {name: A, value: b}
      - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
    - - {name: JOB_COMPLETION_INDEX, value: x}
indexed-scale-down:
  at 9:
    active: 1
    ready: 1
    has: [startTime]
    podsCreated: 3
    podsPresent: {Running: 1}
    podsWithFinalizer: 1
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 3
    completedIndexes: 0-2
    has: [startTime, completionTime]
    podsCreated: 5
    podsPresent: {Succeeded: 3}
elastic-grows:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 4
    completedIndexes: 0-3
    has: [startTime, completionTime]
    podsCreated: 4
    podsPresent: {Succeeded: 4}
elastic-shrinks-and-grows:
  at 10:
    active: 1
    ready: 1
    has: [startTime]
    podsCreated: 3
    podsPresent: {Running: 1, Succeeded: 2}
    podsWithFinalizer: 1
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 3
    completedIndexes: 0-2
    has: [startTime, completionTime]
    podsCreated: 5
    podsPresent: {Succeeded: 5}
elastic-to-zero:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    has: [startTime, completionTime]
    podsCreated: 2
success-policy-count:
  at 11:
    conditions: [SuccessCriteriaMet=True SuccessPolicy]
    terminating: 1
    succeeded: 2
    completedIndexes: 1,2
    has: [startTime]
    podsCreated: 4
    podsPresent: {Running: 1, Succeeded: 2}
  end:
    conditions: [Complete=True SuccessPolicy, SuccessCriteriaMet=True SuccessPolicy]
    succeeded: 2
    completedIndexes: 1,2
    has: [startTime, completionTime]
    podsCreated: 4
    podsPresent: {Succeeded: 2}
  events: [Normal Completed, Normal SuccessfulCreate, Normal SuccessfulDelete]
success-policy-on-the-last-index:
  end:
    conditions: [Complete=True SuccessPolicy, SuccessCriteriaMet=True SuccessPolicy]
    succeeded: 2
    completedIndexes: 0,1
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Succeeded: 2}
success-policy-despite-a-failed-index:
  end:
    conditions: [Complete=True SuccessPolicy, SuccessCriteriaMet=True SuccessPolicy]
    succeeded: 1
    failed: 1
    completedIndexes: '0'
    failedIndexes: '1'
    has: [startTime, completionTime]
    podsCreated: 3
    podsPresent: {Failed: 1, Succeeded: 1}
quota-never-frees:
  end:
    active: 1
    ready: 1
    has: [startTime]
    podsCreated: 1
    podsPresent: {Running: 1}
    podsWithFinalizer: 1
two-fail-together:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 2
    failed: 2
    has: [startTime, completionTime]
    podsCreated: 4
    podsPresent: {Failed: 2, Succeeded: 2}
  delays: [20, 20]
template-finalizer-stays:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 1
    podsPresent: {Succeeded: 1}
    podsWithFinalizer: 1
suspend-meets-failjob:
  at 14:
    conditions: [Suspended=True JobSuspended]
    has: [startTime]
    podsCreated: 1
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached,
      Suspended=False JobResumed]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Succeeded: 1}
  events: [Normal Completed, Normal Resumed, Normal SuccessfulCreate, Normal SuccessfulDelete,
    Normal Suspended]
ignore-rule-on-a-live-casualty:
  end:
    conditions: [Failed=True DeadlineExceeded, FailureTarget=True DeadlineExceeded]
    has: [startTime]
    podsCreated: 1
quota-frees-late:
  at 24:
    active: 1
    ready: 1
    succeeded: 1
    has: [startTime]
    podsCreated: 2
    podsPresent: {Running: 1, Succeeded: 1}
    podsWithFinalizer: 1
  end:
    active: 1
    ready: 1
    succeeded: 1
    has: [startTime]
    podsCreated: 2
    podsPresent: {Running: 1, Succeeded: 1}
    podsWithFinalizer: 1
success-policy-with-terminating-pod:
  end:
    conditions: [Complete=True SuccessPolicy, SuccessCriteriaMet=True SuccessPolicy]
    succeeded: 1
    completedIndexes: '0'
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Succeeded: 1}
work-queue-last-pod-deleted:
  at 9:
    conditions: [SuccessCriteriaMet=True CompletionsReached]
    terminating: 1
    succeeded: 1
    has: [startTime]
    podsCreated: 2
    podsPresent: {Running: 1, Succeeded: 1}
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 1
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Succeeded: 1}
restarts-of-a-deleted-pod:
  end:
    conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded]
    failed: 2
    has: [startTime]
    podsCreated: 2
elastic-regrows-a-failed-index:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 2
    failed: 1
    completedIndexes: 0,1
    has: [startTime, completionTime]
    podsCreated: 4
    podsPresent: {Failed: 2, Succeeded: 2}
  shapes:
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '0',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '0', batch.kubernetes.io/job-index-failure-count: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-0
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '1',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-index-failure-count: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-1
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '1',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-index-failure-count: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-1
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '1',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '1', batch.kubernetes.io/job-index-failure-count: '1'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-1
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
suspended-then-limit-lowered:
  end:
    conditions: [Failed=True BackoffLimitExceeded, FailureTarget=True BackoffLimitExceeded,
      Suspended=True JobSuspended]
    failed: 1
    has: [startTime]
    podsCreated: 1
    podsPresent: {Failed: 1}
  events: [Normal SuccessfulCreate, Normal Suspended, Warning BackoffLimitExceeded]
resume-and-complete-together:
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached,
      Suspended=True JobSuspended]
    succeeded: 1
    completedIndexes: '0'
    has: [startTime, completionTime]
    podsCreated: 2
    podsPresent: {Succeeded: 1}
  events: [Normal Completed, Normal SuccessfulCreate, Normal SuccessfulDelete, Normal
      Suspended]
suspend-with-deadline-zero:
  at 5:
    conditions: [Suspended=True JobSuspended]
  end:
    conditions: [Failed=True DeadlineExceeded, FailureTarget=True DeadlineExceeded,
      Suspended=True JobSuspended]
    has: [startTime]
  events: [Normal Suspended, Warning DeadlineExceeded]
scale-down-tie:
  at 9:
    has: [startTime]
    podsCreated: 3
  end:
    conditions: [Complete=True CompletionsReached, SuccessCriteriaMet=True CompletionsReached]
    succeeded: 3
    completedIndexes: 0-2
    has: [startTime, completionTime]
    podsCreated: 6
    podsPresent: {Succeeded: 3}
  events: [Normal Completed, Normal SuccessfulCreate, Normal SuccessfulDelete]
  shapes:
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '0',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-0
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '0',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '0'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-0
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '1',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '1'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-1
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '1',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '1'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-1
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '2',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '2'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-2
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
  - labels: {batch.kubernetes.io/controller-uid: JOB-UID, batch.kubernetes.io/job-completion-index: '2',
      batch.kubernetes.io/job-name: job, controller-uid: JOB-UID, job-name: job}
    annotations: {batch.kubernetes.io/job-completion-index: '2'}
    owner: {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
      name: job, uid: JOB-UID}
    hostname: job-2
    env:
    - - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''batch.kubernetes.io/job-completion-index'']'}
