apiVersion: apps/v1
kind: Deployment
metadata:
  name: payments
spec:
  replicas: 2
  progressDeadlineSeconds: 5
  selector:
    matchLabels: {app: payments}
  template:
    metadata:
      labels: {app: payments}
    spec:
      containers:
        - name: main
          # In the demo, an image whose name starts with "fail" crashes.
          image: failing/payments:2.0.1
