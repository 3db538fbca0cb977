# Two failures, each followed by a longer delay, and then a success:
#   jobcore simulate examples/jobs/retry.yaml --exit-codes 1,1,0
apiVersion: batch/v1
kind: Job
metadata:
  name: retry
spec:
  backoffLimit: 4
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sh, -c, 'echo "importing the orders"']
