apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  currency: EUR
  pageSize: "24"
---
apiVersion: v1
kind: Secret
metadata:
  name: session-key
stringData:
  key: only-an-example
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
  annotations:
    argocd.argoproj.io/sync-wave: "1"
spec:
  replicas: 3
  selector:
    matchLabels: {app: storefront}
  template:
    metadata:
      labels: {app: storefront}
    spec:
      containers: [{name: main, image: "shop:1.4.0"}]
---
apiVersion: v1
kind: Service
metadata:
  name: storefront
  annotations:
    argocd.argoproj.io/sync-wave: "2"
spec:
  selector: {app: storefront}
  ports: [{port: 80}]
