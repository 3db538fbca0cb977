# The first pod's node dies. Kubernetes evicts the pod, which would then be Terminating for ever.
# Two minutes past its grace period, it is given up as lost and replaced:
#   jobcore simulate examples/jobs/terminating-timeout.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: terminating-timeout
  annotations:
    jobcore.dev/terminating-timeout: 2m
spec:
  managedBy: jobcore.dev/controller
  podReplacementPolicy: Failed
  template:
    metadata:
      annotations:
        fake.jobcore.dev/script: "[nodeDies, {duration: 1m}]"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "60"]
