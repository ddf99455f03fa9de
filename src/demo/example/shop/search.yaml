apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
  annotations:
    argocd.argoproj.io/sync-wave: "1"
spec:
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      containers: [{name: main, image: "search:0.9.0"}]
