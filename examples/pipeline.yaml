apiVersion: example.com/v1
kind: Pipeline
metadata:
  name: release
spec:
  steps:
    - {name: build, image: busybox, command: [echo, building]}
    - {name: test, image: busybox, command: [echo, testing]}
    - {name: publish, image: busybox, command: [echo, publishing]}
