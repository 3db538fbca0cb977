# Jobs recorded on Kubernetes 1.34.3 with the built-in controller, by record.py.
# Its input is `spec`, any `action` on the first pod, and `until` for a Job that does not end.
# `states` is what the Job's first pod went through, as digests.py writes it.
# `seconds` is the time of the last event, and `job` is how the Job stood then.
backoff-default-onfailure:
  spec: {parallelism: 1, completions: 1, backoffLimit: 6, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, echo failing; sleep 2; exit 1]}]}}}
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
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 3, containers: [{name: main, image: 'busybox:local', command: [sh, -c, trap '' TERM; echo started; while true; do sleep 0.2; done]}]}}}
  action: {at: 6, do: delete}
  seconds: 10
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 0}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running grace=3 +Initialized +Sandbox +Ready [main#0 running started ready]
  - Failed grace=3 +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 137]
  - Failed grace=0 +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 137]
delete-pending:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, 'true']}], nodeSelector: {'no': where}}}}
  action: {at: 6, do: delete}
  seconds: 8
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 0}
  states:
  - Pending
  - Pending -PodScheduled/Unschedulable
  - Pending grace=0 -PodScheduled/Unschedulable
delete-term-0-limit1:
  spec: {parallelism: 1, completions: 1, backoffLimit: 1, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, trap 'sleep 3; exit 0' TERM; echo started; while true; do sleep 0.2; done]}]}}}
  action: {at: 6, do: delete}
  until: 25
  seconds: 18
  job: {outcome: null, succeeded: 0, failed: 1, podsLeft: 1}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running grace=30 +Initialized +Sandbox +Ready [main#0 running started ready]
  - Succeeded grace=30 +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
  - Succeeded grace=0 +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
delete-term-0-replace-failed:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: Failed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, trap 'sleep 2; exit 0' TERM; echo started; while true; do sleep 0.2; done]}]}}}
  action: {at: 6, do: delete}
  seconds: 9
  job: {outcome: Complete, succeeded: 1, failed: 0, podsLeft: 0}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running grace=30 +Initialized +Sandbox +Ready [main#0 running started ready]
  - Succeeded grace=30 +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
  - Succeeded grace=0 +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
delete-term-0-slow:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, trap 'sleep 3; exit 0' TERM; echo started; while true; do sleep 0.2; done]}]}}}
  action: {at: 6, do: delete}
  seconds: 10
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 0}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running grace=30 +Initialized +Sandbox +Ready [main#0 running started ready]
  - Succeeded grace=30 +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
  - Succeeded grace=0 +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
delete-term-0:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, trap 'exit 0' TERM; echo started; while true; do sleep 0.2; done]}]}}}
  action: {at: 6, do: delete}
  seconds: 7
  job: {outcome: Complete, succeeded: 1, failed: 0, podsLeft: 0}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running grace=30 +Initialized +Sandbox +Ready [main#0 running started ready]
  - Succeeded grace=30 +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
  - Succeeded grace=0 +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
delete-term-143:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, trap 'exit 143' TERM; echo started; while true; do sleep 0.2; done]}]}}}
  action: {at: 6, do: delete}
  seconds: 7
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 0}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running grace=30 +Initialized +Sandbox +Ready [main#0 running started ready]
  - Failed grace=30 +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 143]
  - Failed grace=0 +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 143]
eviction:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, trap 'exit 143' TERM; echo started; while true; do sleep 0.2; done]}]}}}
  action: {at: 6, do: evict}
  seconds: 7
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
  spec: {parallelism: 1, completions: 1, backoffLimit: 2, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, echo failing; sleep 2; exit 1]}]}}}
  seconds: 40
  job: {outcome: Failed, succeeded: 0, failed: 3, podsLeft: 3}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/PodFailed [main#0 terminated Error 1]
  - Failed +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 1]
fail-onfailure-limit0:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, echo failing; sleep 2; exit 1]}]}}}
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
  spec: {parallelism: 1, completions: 1, backoffLimit: 2, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, echo failing; sleep 2; exit 1]}]}}}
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
  spec: {parallelism: 1, completions: 1, backoffLimit: 1, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, initContainers: [{name: init, image: 'busybox:local', command: [sh, -c, echo failing; sleep 2; exit 1]}], containers: [{name: main, image: 'busybox:local', command: [sh, -c, echo main]}]}}}
  seconds: 15
  job: {outcome: Failed, succeeded: 0, failed: 2, podsLeft: 2}
  states:
  - Pending
  - Pending -Initialized/ContainersNotInitialized -Sandbox -Ready/ContainersNotReady [init#0 waiting PodInitializing] [main#0 waiting PodInitializing]
  - Pending -Initialized/ContainersNotInitialized +Sandbox -Ready/ContainersNotReady [init#0 running started] [main#0 waiting PodInitializing]
  - Pending -Initialized/ContainersNotInitialized +Sandbox -Ready/PodFailed [init#0 terminated Error 1] [main#0 waiting PodInitializing]
  - Failed -Initialized/ContainersNotInitialized -Sandbox -Ready/PodFailed [init#0 terminated Error 1] [main#0 waiting PodInitializing]
init-fail-onfailure:
  spec: {parallelism: 1, completions: 1, backoffLimit: 2, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, initContainers: [{name: init, image: 'busybox:local', command: [sh, -c, echo failing; sleep 2; exit 1]}], containers: [{name: main, image: 'busybox:local', command: [sh, -c, echo main]}]}}}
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
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'absent:local', command: [sh, -c, 'true'], imagePullPolicy: Never}]}}}
  action: {at: 6, do: delete}
  seconds: 7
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
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'absent:local', command: [sh, -c, 'true'], imagePullPolicy: Never}]}}}
  until: 10
  seconds: 1
  job: {outcome: null, succeeded: 0, failed: 0, podsLeft: 1}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Pending +Initialized +Sandbox -Ready/ContainersNotReady [main#0 waiting ErrImageNeverPull]
nine-staggered:
  spec: {parallelism: 9, completions: 9, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, n=0; until mkdir /scratch/$n 2>/dev/null; do n=$((n+1)); done; trap 'exit 143' TERM; echo pod $n; case $n in 0|1|2) sleep $((8+4*n)); exit 1;; *) sleep 120 & wait;; esac], volumeMounts: [{name: scratch, mountPath: /scratch}]}], volumes: [{name: scratch, hostPath: {path: /run/this-run, type: DirectoryOrCreate}}]}}}
  seconds: 19
  job: {outcome: Failed, succeeded: 0, failed: 9, podsLeft: 1}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/PodFailed [main#0 terminated Error 1]
  - Failed +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 1]
nine-term:
  spec: {parallelism: 9, completions: 9, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, n=0; until mkdir /scratch/$n 2>/dev/null; do n=$((n+1)); done; trap 'exit 143' TERM; echo pod $n; case $n in 0|1|2) sleep 8; echo failing; exit 1;; 3|4) sleep 2;; *) sleep 120 & wait;; esac], volumeMounts: [{name: scratch, mountPath: /scratch}]}], volumes: [{name: scratch, hostPath: {path: /run/this-run, type: DirectoryOrCreate}}]}}}
  seconds: 13
  job: {outcome: Failed, succeeded: 2, failed: 7, podsLeft: 5}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized/PodCompleted +Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
  - Succeeded +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
nine:
  spec: {parallelism: 9, completions: 9, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, n=0; until mkdir /scratch/$n 2>/dev/null; do n=$((n+1)); done; echo pod $n; case $n in 0|1|2) sleep 8; echo failing; exit 1;; 3|4) sleep 2;; *) sleep 120 & wait;; esac], volumeMounts: [{name: scratch, mountPath: /scratch}]}], volumes: [{name: scratch, hostPath: {path: /run/this-run, type: DirectoryOrCreate}}]}}}
  seconds: 44
  job: {outcome: Failed, succeeded: 2, failed: 7, podsLeft: 5}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/PodFailed [main#0 terminated Error 1]
  - Failed +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 1]
no-command-never:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [/no/such/command]}]}}}
  seconds: 3
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 1}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Pending +Initialized +Sandbox -Ready/PodFailed [main#0 terminated StartError 128]
  - Failed +Initialized -Sandbox -Ready/PodFailed [main#0 terminated StartError 128]
no-command-onfailure:
  spec: {parallelism: 1, completions: 1, backoffLimit: 2, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [/no/such/command]}]}}}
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
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, sleep 2; exec dd if=/dev/zero of=/dev/null bs=200M count=1], resources: {limits: {memory: 32Mi}}}]}}}
  seconds: 6
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 1}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/PodFailed [main#0 terminated OOMKilled 137]
  - Failed +Initialized -Sandbox -Ready/PodFailed [main#0 terminated OOMKilled 137]
oom-onfailure:
  spec: {parallelism: 1, completions: 1, backoffLimit: 2, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, sleep 2; exec dd if=/dev/zero of=/dev/null bs=200M count=1], resources: {limits: {memory: 32Mi}}}]}}}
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
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, activeDeadlineSeconds: 8, containers: [{name: main, image: 'busybox:local', command: [sh, -c, trap 'exit 143' TERM; echo started; while true; do sleep 0.2; done]}]}}}
  seconds: 9
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 1}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized +Sandbox -Ready/PodFailed [main#0 running started ready]
  - Failed DeadlineExceeded +Initialized -Sandbox -Ready/PodFailed [main#0 terminated Error 143]
rejected:
  spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, nodeName: the-node, containers: [{name: main, image: 'busybox:local', command: ['true'], resources: {requests: {cpu: 10k}}}]}}}
  seconds: 2
  job: {outcome: Failed, succeeded: 0, failed: 1, podsLeft: 1}
  states:
  - Pending
  - Failed OutOfcpu
restart-backoff:
  spec: {parallelism: 1, completions: 1, backoffLimit: 20, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, exit 1]}]}}}
  until: 660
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
  spec: {parallelism: 1, completions: 1, backoffLimit: 2, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, initContainers: [{name: sidecar, image: 'busybox:local', restartPolicy: Always, command: [sh, -c, 'echo x >> /scratch/n; if [ $(wc -l < /scratch/n) -le 3 ]; then sleep 2; exit 1; fi; trap ''exit 0'' TERM; echo started; while true; do sleep 0.2; done'], volumeMounts: [{name: scratch, mountPath: /scratch}]}], containers: [{name: main, image: 'busybox:local', command: [sh, -c, sleep 65]}], volumes: [{name: scratch, emptyDir: {}}]}}}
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
  spec: {parallelism: 1, completions: 1, backoffLimit: 6, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, initContainers: [{name: sidecar, image: 'busybox:local', restartPolicy: Always, command: [sh, -c, 'echo x >> /scratch/n; if [ $(wc -l < /scratch/n) -le 3 ]; then sleep 2; exit 1; fi; trap ''exit 0'' TERM; echo started; while true; do sleep 0.2; done'], volumeMounts: [{name: scratch, mountPath: /scratch}]}], containers: [{name: main, image: 'busybox:local', command: [sh, -c, sleep 65]}], volumes: [{name: scratch, emptyDir: {}}]}}}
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
  spec: {parallelism: 1, completions: 1, backoffLimit: 2, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure, terminationGracePeriodSeconds: 30, initContainers: [{name: sidecar, image: 'busybox:local', restartPolicy: Always, command: [sh, -c, 'echo x >> /scratch/n; if [ $(wc -l < /scratch/n) -le 3 ]; then sleep 2; exit 1; fi; trap ''exit 0'' TERM; echo started; while true; do sleep 0.2; done'], volumeMounts: [{name: scratch, mountPath: /scratch}]}], containers: [{name: main, image: 'busybox:local', command: [sh, -c, sleep 65]}], volumes: [{name: scratch, emptyDir: {}}]}}}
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
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, echo hello]}]}}}
  seconds: 3
  job: {outcome: Complete, succeeded: 1, failed: 0, podsLeft: 1}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Pending +Initialized/PodCompleted +Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
  - Succeeded +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
success:
  spec: {parallelism: 1, completions: 1, backoffLimit: 0, completionMode: NonIndexed, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: Never, terminationGracePeriodSeconds: 30, containers: [{name: main, image: 'busybox:local', command: [sh, -c, echo hello; sleep 2]}]}}}
  seconds: 5
  job: {outcome: Complete, succeeded: 1, failed: 0, podsLeft: 1}
  states:
  - Pending
  - Pending +Initialized -Sandbox -Ready/ContainersNotReady [main#0 waiting ContainerCreating]
  - Running +Initialized +Sandbox +Ready [main#0 running started ready]
  - Running +Initialized/PodCompleted +Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
  - Succeeded +Initialized/PodCompleted -Sandbox -Ready/PodCompleted [main#0 terminated Completed 0]
