# A CronJob's template, run once, with its settings from a ConfigMap:
#   jobcore simulate examples/jobs/nightly.yaml --exec
apiVersion: v1
kind: ConfigMap
metadata:
  name: report-settings
data:
  REGION: north
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly
spec:
  schedule: 0 3 * * *
  jobTemplate:
    spec:
      ttlSecondsAfterFinished: 0
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: report
              image: busybox
              command: [sh, -c, 'echo "report for the $REGION"']
              envFrom:
                - configMapRef: {name: report-settings}
