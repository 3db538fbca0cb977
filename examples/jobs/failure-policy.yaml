# Exit code 75 is retried for free, and 65 ends the Job at once:
#   jobcore simulate examples/jobs/failure-policy.yaml --exit-codes 75,75,65
apiVersion: batch/v1
kind: Job
metadata:
  name: failure-policy
spec:
  backoffLimit: 1
  podFailurePolicy:
    rules:
      - action: Ignore
        onExitCodes: {operator: In, values: [75]}
      - action: FailJob
        onExitCodes: {operator: In, values: [65]}
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sh, -c, 'echo "row 12 has no price"; exit 65']
