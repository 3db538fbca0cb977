# `kubectl get -o yaml` of a finished Job that a CronJob owns, from Kubernetes 1.34.3.
apiVersion: batch/v1
kind: Job
metadata:
  annotations:
    cronjob.kubernetes.io/instantiate: manual
  creationTimestamp: "2026-12-25T07:23:12Z"
  generation: 1
  labels:
    batch.kubernetes.io/controller-uid: 3a1bab7c-80c5-44f5-82bc-59def792c766
    batch.kubernetes.io/job-name: by-hand
    controller-uid: 3a1bab7c-80c5-44f5-82bc-59def792c766
    job-name: by-hand
  name: by-hand
  namespace: team-a
  ownerReferences:
  - apiVersion: batch/v1
    controller: true
    kind: CronJob
    name: nightly
    uid: 138156f2-8f19-4246-b7d3-1cc098ab7783
  resourceVersion: "211"
  uid: 3a1bab7c-80c5-44f5-82bc-59def792c766
spec:
  backoffLimit: 6
  completionMode: NonIndexed
  completions: 1
  manualSelector: false
  parallelism: 1
  podReplacementPolicy: TerminatingOrFailed
  selector:
    matchLabels:
      batch.kubernetes.io/controller-uid: 3a1bab7c-80c5-44f5-82bc-59def792c766
  suspend: false
  template:
    metadata:
      labels:
        batch.kubernetes.io/controller-uid: 3a1bab7c-80c5-44f5-82bc-59def792c766
        batch.kubernetes.io/job-name: by-hand
        controller-uid: 3a1bab7c-80c5-44f5-82bc-59def792c766
        job-name: by-hand
    spec:
      containers:
      - command:
        - echo
        - hi
        image: busybox
        imagePullPolicy: Always
        name: nightly
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Never
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status:
  completionTime: "2026-12-25T07:23:17Z"
  conditions:
  - lastProbeTime: "2026-12-25T07:23:17Z"
    lastTransitionTime: "2026-12-25T07:23:17Z"
    message: Reached expected number of succeeded pods
    reason: CompletionsReached
    status: "True"
    type: SuccessCriteriaMet
  - lastProbeTime: "2026-12-25T07:23:17Z"
    lastTransitionTime: "2026-12-25T07:23:17Z"
    message: Reached expected number of succeeded pods
    reason: CompletionsReached
    status: "True"
    type: Complete
  ready: 0
  startTime: "2026-12-25T07:23:12Z"
  succeeded: 1
  terminating: 0
  uncountedTerminatedPods: {}
