# The command needs 200 MiB and is given 64. Its limit doubles after each out-of-memory kill:
#   jobcore simulate examples/jobs/oom-memory.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: oom-memory
  annotations:
    jobcore.dev/oom-memory-factor: "2"
    jobcore.dev/oom-memory-max: 1Gi
spec:
  managedBy: jobcore.dev/controller
  template:
    metadata:
      annotations:
        fake.jobcore.dev/script: "{memory: 200Mi}"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [dd, if=/dev/zero, of=/dev/null, bs=200M, count=1]
          resources:
            limits: {memory: 64Mi}
