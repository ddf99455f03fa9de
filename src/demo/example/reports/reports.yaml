apiVersion: batch/v1
kind: CronJob
metadata:
  name: daily-report
spec:
  schedule: 0 6 * * *
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: main, image: "reports:3.2.0"}]
