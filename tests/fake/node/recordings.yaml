# Jobs recorded on Kubernetes 1.34.3 with containerd and the built-in controller.
# `states` is what the Job's first pod went through, as digests.py writes it.
# `seconds` is the time of the last event, and `job` is how the Job stood then.
backoff-default-onfailure:
  spec: {parallelism: 1, completions: 1, backoffLimit: 6, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 365
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 0}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#0 terminated Error 1]
  - Running +Initialized +Sandbox +Ready [main#1 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#1 terminated Error 1]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#1 waiting CrashLoopBackOff]
  - Running +Initialized +Sandbox +Ready [main#2 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#2 terminated Error 1]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#2 waiting CrashLoopBackOff]
  - Running +Initialized +Sandbox +Ready [main#3 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#3 terminated Error 1]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#3 waiting CrashLoopBackOff]
  - Running +Initialized +Sandbox +Ready [main#4 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#4 terminated Error 1]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#4 waiting CrashLoopBackOff]
  - Running +Initialized +Sandbox +Ready [main#5 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#5 terminated Error 1]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#5 waiting CrashLoopBackOff]
  - Running +Initialized +Sandbox +Ready [main#6 running started ready]
  - Running grace=30 +Initialized +Sandbox +Ready [main#6 running started ready]
  - Failed grace=30 +Initialized -Sandbox -Ready/PodFailed [main#6 terminated Error 1]
  - Failed grace=0 +Initialized -Sandbox -Ready/PodFailed [main#6 terminated Error 1]
delete-ignore-term:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 3, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 10
  action: {at: 6, do: delete}
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 0}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running grace=3 +Initialized +Sandbox +Ready [main#0 running started ready]
  - Failed grace=3 +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 137]
  - Failed grace=0 +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 137]
delete-pending:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 8
  action: {at: 6, do: delete}
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 0}
  states:
  - Pending
  - Pending -PodScheduled/Unschedulable
  - Pending grace=0 -PodScheduled/Unschedulable
delete-term-0-limit1:
  spec: {parallelism: 1, completions: 1, backoffLimit: 1, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 18
  action: {at: 6, do: delete}
  job: {outcome: null, succeeded: 0, failed: 1, podsLeft: 1}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running grace=30 +Initialized +Sandbox +Ready [main#0 running started ready]
  - Succeeded grace=30 +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
  - Succeeded grace=0 +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
delete-term-0-replace-failed:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: Failed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 9
  action: {at: 6, do: delete}
  job: {outcome: Complete, succeeded: 1, failed: 0, podsLeft: 0}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running grace=30 +Initialized +Sandbox +Ready [main#0 running started ready]
  - Succeeded grace=30 +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
  - Succeeded grace=0 +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
delete-term-0-slow:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 10
  action: {at: 6, do: delete}
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 0}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running grace=30 +Initialized +Sandbox +Ready [main#0 running started ready]
  - Succeeded grace=30 +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
  - Succeeded grace=0 +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
delete-term-0:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 7
  action: {at: 6, do: delete}
  job: {outcome: Complete, succeeded: 1, failed: 0, podsLeft: 0}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running grace=30 +Initialized +Sandbox +Ready [main#0 running started ready]
  - Succeeded grace=30 +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
  - Succeeded grace=0 +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
delete-term-143:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 7
  action: {at: 6, do: delete}
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 0}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running grace=30 +Initialized +Sandbox +Ready [main#0 running started ready]
  - Failed grace=30 +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 143]
  - Failed grace=0 +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 143]
eviction:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 7
  action: {at: 6, do: evict}
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 0}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +DisruptionTarget/EvictionByEvictionAPI +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running grace=30 +DisruptionTarget/EvictionByEvictionAPI +Initialized +Sandbox +Ready [main#0 running started ready]
  - Failed grace=30 +DisruptionTarget/EvictionByEvictionAPI +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 143]
  - Failed grace=0 +DisruptionTarget/EvictionByEvictionAPI +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 143]
fail-never:
  spec: {parallelism: 1, completions: 1, backoffLimit: 2, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 40
  job: {outcome: Failed, succeeded: 0, failed: 3, podsLeft: 3}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/PodFailed [main#0 terminated Error 1]
  - Failed +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 1]
fail-onfailure-limit0:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 6
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 0}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#0 terminated Error 1]
  - Running +Initialized +Sandbox +Ready [main#1 running started ready]
  - Running grace=30 +Initialized +Sandbox +Ready [main#1 running started ready]
  - Failed grace=30 +Initialized -Sandbox -Ready/PodFailed [main#1 terminated Error 1]
  - Failed grace=0 +Initialized -Sandbox -Ready/PodFailed [main#1 terminated Error 1]
fail-onfailure:
  spec: {parallelism: 1, completions: 1, backoffLimit: 2, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 21
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 0}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#0 terminated Error 1]
  - Running +Initialized +Sandbox +Ready [main#1 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#1 terminated Error 1]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#1 waiting CrashLoopBackOff]
  - Running +Initialized +Sandbox +Ready [main#2 running started ready]
  - Running grace=30 +Initialized +Sandbox +Ready [main#2 running started ready]
  - Failed grace=30 +Initialized -Sandbox -Ready/PodFailed [main#2 terminated Error 1]
  - Failed grace=0 +Initialized -Sandbox -Ready/PodFailed [main#2 terminated Error 1]
init-fail-never:
  spec: {parallelism: 1, completions: 1, backoffLimit: 1, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, initContainers: [{name: init, image: 'busybox:local'}], containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 15
  job: {outcome: Failed, succeeded: 0, failed: 2, podsLeft: 2}
  states:
  - Pending
  - Pending -Initialized/ContainersNotInitialized -Sandbox -Ready/ContainersNotReady [init#0 waiting PodInitializing] [main#0 waiting PodInitializing]
  - Pending -Initialized/ContainersNotInitialized +Sandbox -Ready/ContainersNotReady [init#0 running started] [main#0 waiting PodInitializing]
  - Pending -Initialized/ContainersNotInitialized +Sandbox -Ready/PodFailed [init#0 terminated Error 1] [main#0 waiting PodInitializing]
  - Failed -Initialized/ContainersNotInitialized -Sandbox -Ready/PodFailed [init#0 terminated Error 1] [main#0 waiting PodInitializing]
init-fail-onfailure:
  spec: {parallelism: 1, completions: 1, backoffLimit: 2, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, initContainers: [{name: init, image: 'busybox:local'}], containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 23
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 0}
  states:
  - Pending
  - Pending -Initialized/ContainersNotInitialized -Sandbox -Ready/ContainersNotReady [init#0 waiting PodInitializing] [main#0 waiting PodInitializing]
  - Pending -Initialized/ContainersNotInitialized +Sandbox -Ready/ContainersNotReady [init#0 running started] [main#0 waiting PodInitializing]
  - Pending -Initialized/ContainersNotInitialized +Sandbox -Ready/ContainersNotReady [init#0 terminated Error 1] [main#0 waiting PodInitializing]
  - Pending -Initialized/ContainersNotInitialized +Sandbox -Ready/ContainersNotReady [init#1 running started] [main#0 waiting PodInitializing]
  - Pending -Initialized/ContainersNotInitialized +Sandbox -Ready/ContainersNotReady [init#1 terminated Error 1] [main#0 waiting PodInitializing]
  - Pending -Initialized/ContainersNotInitialized +Sandbox -Ready/ContainersNotReady [init#1 waiting CrashLoopBackOff] [main#0 waiting PodInitializing]
  - Pending -Initialized/ContainersNotInitialized +Sandbox -Ready/ContainersNotReady [init#2 running started] [main#0 waiting PodInitializing]
  - Pending grace=30 -Initialized/ContainersNotInitialized +Sandbox -Ready/ContainersNotReady [init#2 running started] [main#0 waiting PodInitializing]
  - Pending grace=30 -Initialized/ContainersNotInitialized -Sandbox -Ready/ContainersNotReady [init#2 terminated Error 1] [main#0 waiting PodInitializing]
  - Failed grace=30 -Initialized/ContainersNotInitialized -Sandbox -Ready/ContainersNotReady [init#2 terminated Error 1] [main#0 waiting PodInitializing]
  - Failed grace=0 -Initialized/ContainersNotInitialized -Sandbox -Ready/ContainersNotReady [init#2 terminated Error 1] [main#0 waiting PodInitializing]
missing-image-deleted:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'absent:local'}]}}}
  seconds: 7
  action: {at: 6, do: delete}
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 0}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Pending +Initialized +Sandbox -Ready/ContainersNotReady [main#0 waiting ErrImageNeverPull]
  - Pending grace=30 +Initialized +Sandbox -Ready/ContainersNotReady [main#0 waiting ErrImageNeverPull]
  - Pending grace=30 +Initialized +Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Pending grace=30 +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Failed grace=30 +Initialized -Sandbox -Ready/ContainersNotReady [main#0 terminated ContainerStatusUnknown 137]
  - Failed grace=0 +Initialized -Sandbox -Ready/ContainersNotReady [main#0 terminated ContainerStatusUnknown 137]
missing-image:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'absent:local'}]}}}
  seconds: 1
  job: {outcome: null, succeeded: 0, failed: 0, podsLeft: 1}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Pending +Initialized +Sandbox -Ready/ContainersNotReady [main#0 waiting ErrImageNeverPull]
nine-staggered:
  spec: {parallelism: 9, completions: 9, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 19
  job: {outcome: Failed, succeeded: 0, failed: 9, podsLeft: 1}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/PodFailed [main#0 terminated Error 1]
  - Failed +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 1]
nine-term:
  spec: {parallelism: 9, completions: 9, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 13
  job: {outcome: Failed, succeeded: 2, failed: 7, podsLeft: 5}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized/PodCompleted +Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
  - Succeeded +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
nine:
  spec: {parallelism: 9, completions: 9, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 44
  job: {outcome: Failed, succeeded: 2, failed: 7, podsLeft: 5}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/PodFailed [main#0 terminated Error 1]
  - Failed +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 1]
no-command-never:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 3
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 1}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Pending +Initialized +Sandbox -Ready/PodFailed [main#0 terminated StartError 128]
  - Failed +Initialized -Sandbox -Ready/PodFailed [main#0 terminated StartError 128]
no-command-onfailure:
  spec: {parallelism: 1, completions: 1, backoffLimit: 2, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 19
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 0}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#0 waiting RunContainerError]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#1 waiting RunContainerError]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#1 waiting CrashLoopBackOff]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#2 waiting RunContainerError]
  - Running grace=30 +Initialized +Sandbox -Ready/ContainersNotReady [main#2 waiting RunContainerError]
  - Running grace=30 +Initialized +Sandbox -Ready/ContainersNotReady [main#2 terminated StartError 128]
  - Failed grace=30 +Initialized -Sandbox -Ready/PodFailed [main#2 terminated StartError 128]
  - Failed grace=0 +Initialized -Sandbox -Ready/PodFailed [main#2 terminated StartError 128]
oom-never:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 6
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 1}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/PodFailed [main#0 terminated OOMKilled 137]
  - Failed +Initialized -Sandbox -Ready/PodFailed [main#0 terminated OOMKilled 137]
oom-onfailure:
  spec: {parallelism: 1, completions: 1, backoffLimit: 2, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 21
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 0}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#0 terminated OOMKilled 137]
  - Running +Initialized +Sandbox +Ready [main#1 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#1 terminated OOMKilled 137]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#1 waiting CrashLoopBackOff]
  - Running +Initialized +Sandbox +Ready [main#2 running started ready]
  - Running grace=30 +Initialized +Sandbox +Ready [main#2 running started ready]
  - Failed grace=30 +Initialized -Sandbox -Ready/PodFailed [main#2 terminated OOMKilled 137]
  - Failed grace=0 +Initialized -Sandbox -Ready/PodFailed [main#2 terminated OOMKilled 137]
pod-deadline:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, activeDeadlineSeconds: 8, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 9
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 1}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/PodFailed [main#0 running started ready]
  - Failed DeadlineExceeded +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 143]
restart-backoff:
  spec: {parallelism: 1, completions: 1, backoffLimit: 20, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 653
  job: {outcome: null, succeeded: 0, failed: 0, podsLeft: 1}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#0 terminated Error 1]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#1 terminated Error 1]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#1 waiting CrashLoopBackOff]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#2 terminated Error 1]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#2 waiting CrashLoopBackOff]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#3 terminated Error 1]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#3 waiting CrashLoopBackOff]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#4 terminated Error 1]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#4 waiting CrashLoopBackOff]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#5 terminated Error 1]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#5 waiting CrashLoopBackOff]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#6 terminated Error 1]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#6 waiting CrashLoopBackOff]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [main#7 terminated Error 1]
sidecar-crash-never:
  spec: {parallelism: 1, completions: 1, backoffLimit: 2, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, initContainers: [{name: sidecar, image: 'busybox:local', restartPolicy: Always}], containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 71
  job: {outcome: Complete, succeeded: 1, failed: 0, podsLeft: 1}
  states:
  - Pending
  - Pending -Initialized/ContainersNotInitialized -Sandbox -Ready/ContainersNotReady [sidecar#0 waiting PodInitializing] [main#0 waiting PodInitializing]
  - Pending +Initialized +Sandbox -Ready/ContainersNotReady [sidecar#0 running started ready] [main#0 waiting PodInitializing]
  - Running +Initialized +Sandbox +Ready [sidecar#0 running started ready] [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [sidecar#0 terminated Error 1] [main#0 running started ready]
  - Running +Initialized +Sandbox +Ready [sidecar#1 running started ready] [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [sidecar#1 terminated Error 1] [main#0 running started ready]
  - Running +Initialized +Sandbox +Ready [sidecar#2 running started ready] [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [sidecar#2 terminated Error 1] [main#0 running started ready]
  - Running +Initialized +Sandbox +Ready [sidecar#3 running started ready] [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [sidecar#3 running started ready] [main#0 terminated Completed 0]
  - Running +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [sidecar#3 terminated Completed 0] [main#0 terminated Completed 0]
  - Succeeded +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [sidecar#3 terminated Completed 0] [main#0 terminated Completed 0]
sidecar-crash-onfailure-limit6:
  spec: {parallelism: 1, completions: 1, backoffLimit: 6, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, initContainers: [{name: sidecar, image: 'busybox:local', restartPolicy: Always}], containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 71
  job: {outcome: Complete, succeeded: 1, failed: 0, podsLeft: 1}
  states:
  - Pending
  - Pending -Initialized/ContainersNotInitialized -Sandbox -Ready/ContainersNotReady [sidecar#0 waiting PodInitializing] [main#0 waiting PodInitializing]
  - Pending +Initialized +Sandbox -Ready/ContainersNotReady [sidecar#0 running started ready] [main#0 waiting PodInitializing]
  - Running +Initialized +Sandbox +Ready [sidecar#0 running started ready] [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [sidecar#0 terminated Error 1] [main#0 running started ready]
  - Running +Initialized +Sandbox +Ready [sidecar#1 running started ready] [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [sidecar#1 terminated Error 1] [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [sidecar#1 waiting CrashLoopBackOff] [main#0 running started ready]
  - Running +Initialized +Sandbox +Ready [sidecar#2 running started ready] [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [sidecar#2 terminated Error 1] [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [sidecar#2 waiting CrashLoopBackOff] [main#0 running started ready]
  - Running +Initialized +Sandbox +Ready [sidecar#3 running started ready] [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [sidecar#3 running started ready] [main#0 terminated Completed 0]
  - Running +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [sidecar#3 terminated Completed 0] [main#0 terminated Completed 0]
  - Succeeded +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [sidecar#3 terminated Completed 0] [main#0 terminated Completed 0]
sidecar-crash-onfailure:
  spec: {parallelism: 1, completions: 1, backoffLimit: 2, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, initContainers: [{name: sidecar, image: 'busybox:local', restartPolicy: Always}], containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 53
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 0}
  states:
  - Pending
  - Pending -Initialized/ContainersNotInitialized -Sandbox -Ready/ContainersNotReady [sidecar#0 waiting PodInitializing] [main#0 waiting PodInitializing]
  - Pending +Initialized +Sandbox -Ready/ContainersNotReady [sidecar#0 running started ready] [main#0 waiting PodInitializing]
  - Running +Initialized +Sandbox +Ready [sidecar#0 running started ready] [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [sidecar#0 terminated Error 1] [main#0 running started ready]
  - Running +Initialized +Sandbox +Ready [sidecar#1 running started ready] [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [sidecar#1 terminated Error 1] [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/ContainersNotReady [sidecar#1 waiting CrashLoopBackOff] [main#0 running started ready]
  - Running +Initialized +Sandbox +Ready [sidecar#2 running started ready] [main#0 running started ready]
  - Running grace=30 +Initialized +Sandbox +Ready [sidecar#2 running started ready] [main#0 running started ready]
  - Failed grace=30 +Initialized -Sandbox -Ready/PodFailed [sidecar#2 terminated Error 1] [main#0 terminated Error 137]
  - Failed grace=0 +Initialized -Sandbox -Ready/PodFailed [sidecar#2 terminated Error 1] [main#0 terminated Error 137]
success-instant:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 3
  job: {outcome: Complete, succeeded: 1, failed: 0, podsLeft: 1}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Pending +Initialized/PodCompleted +Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
  - Succeeded +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
success:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local'}]}}}
  seconds: 5
  job: {outcome: Complete, succeeded: 1, failed: 0, podsLeft: 1}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized/PodCompleted +Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
  - Succeeded +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
