# Four of six indexes succeeded in an earlier Job, so only 3 and 5 run:
#   jobcore simulate examples/jobs/completed-indexes.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: completed-indexes
  annotations:
    jobcore.dev/completed-indexes: 0-2,4
spec:
  managedBy: jobcore.dev/controller
  completionMode: Indexed
  completions: 6
  parallelism: 6
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sh, -c, 'echo "shard $JOB_COMPLETION_INDEX"']
