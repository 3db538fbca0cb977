# Exit code 75 is ignored, but only twice, so a Job that always gives it still ends:
#   jobcore simulate examples/jobs/max-ignored-failures.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: max-ignored-failures
  annotations:
    jobcore.dev/max-ignored-failures: "2"
spec:
  managedBy: jobcore.dev/controller
  backoffLimit: 1
  podFailurePolicy:
    rules:
      - action: Ignore
        onExitCodes: {operator: In, values: [75]}
  template:
    metadata:
      annotations:
        fake.jobcore.dev/script: "75"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sh, -c, exit 75]
