# Pods that a full node rejects cost no retry, and running out of memory fails the Job at once:
#   jobcore simulate examples/jobs/failure-rules.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: failure-rules
  annotations:
    jobcore.dev/failure-rules: OutOf*=Ignore, OOMKilled=FailJob
spec:
  managedBy: jobcore.dev/controller
  backoffLimit: 1
  template:
    metadata:
      annotations:
        fake.jobcore.dev/script: "[rejected, rejected, outOfMemory]"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "60"]
