# A cancelled Job fails. Its running pods are stopped and kept, with their logs:
#   jobcore simulate examples/jobs/cancel.yaml --cancel-at 90s
apiVersion: batch/v1
kind: Job
metadata:
  name: cancel
spec:
  managedBy: jobcore.dev/controller
  completions: 4
  parallelism: 2
  template:
    metadata:
      annotations:
        fake.jobcore.dev/script: "{duration: 1h}"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "3600"]
