# Every pod fails on one node, which therefore always looks idle. The retry goes elsewhere:
#   jobcore simulate examples/jobs/avoid-failed-nodes.yaml --nodes 2
apiVersion: batch/v1
kind: Job
metadata:
  name: avoid-failed-nodes
  annotations:
    jobcore.dev/avoid-failed-nodes: "true"
spec:
  managedBy: jobcore.dev/controller
  template:
    metadata:
      annotations:
        fake.jobcore.dev/script: "{node: fake-node, steps: [1]}"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "1"]
