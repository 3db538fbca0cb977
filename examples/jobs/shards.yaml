# The second of four shards fails. The others run to their end, and every pod is kept:
#   jobcore simulate examples/jobs/shards.yaml --exec
apiVersion: batch/v1
kind: Job
metadata:
  name: shards
  annotations:
    jobcore.dev/on-failure: Finish
spec:
  managedBy: jobcore.dev/controller
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: test
          image: busybox
          command:
            - sh
            - -c
            - |
              echo "testing shard $JOB_COMPLETION_INDEX"
              [ "$JOB_COMPLETION_INDEX" != 1 ] || exit 1
              sleep 1
              echo passed
