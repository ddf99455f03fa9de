# The demo deploys these, and then removes this file from Git.
apiVersion: v1
kind: ConfigMap
metadata:
  name: order-archive
  annotations:
    argocd.argoproj.io/sync-options: Prune=false
data:
  bucket: orders-2024
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: old-banner
  annotations:
    argocd.argoproj.io/compare-options: IgnoreExtraneous
data:
  text: Summer sale
---
apiVersion: v1
kind: Service
metadata:
  name: legacy-api
spec:
  ports: [{port: 8080}]
