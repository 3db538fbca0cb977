# A success is deleted after a minute. A failure stays for a day, to be looked into:
#   jobcore simulate examples/jobs/ttl-by-outcome.yaml --exit-codes 1
apiVersion: batch/v1
kind: Job
metadata:
  name: ttl-by-outcome
  annotations:
    jobcore.dev/ttl-after-success: 1m
    jobcore.dev/ttl-after-failure: 24h
spec:
  managedBy: jobcore.dev/controller
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "1"]
