apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-notifications-cm
  labels: {app.kubernetes.io/part-of: argocd}
data:
  context: "argocdUrl: ADDRESS"
  service.webhook.terminal: "url: INBOX"
---
apiVersion: v1
kind: Secret
metadata:
  name: example-repository
  labels: {argocd.argoproj.io/secret-type: repository}
stringData: {name: example, url: "REPOSITORY"}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: store
spec:
  description: The online store and what it needs
  sourceRepos: ["REPOSITORY"]
  destinations: [{server: "https://kubernetes.default.svc", namespace: "store*"}]
  clusterResourceWhitelist: [{group: "", kind: Namespace}]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: database
spec:
  project: store
  source: {repoURL: "REPOSITORY", targetRevision: main, path: database}
  destination: {name: in-cluster, namespace: store-data}
  syncPolicy: {automated: {selfHeal: true}, syncOptions: [CreateNamespace=true]}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  annotations:
    tiphys.dev/depends-on: database
    notifications.argoproj.io/subscribe.on-sync-succeeded.terminal: ""
    notifications.argoproj.io/subscribe.on-sync-failed.terminal: ""
spec:
  project: store
  source: {repoURL: "REPOSITORY", targetRevision: main, path: shop}
  destination: {name: in-cluster, namespace: store}
  syncPolicy: {syncOptions: [CreateNamespace=true]}
operation:
  initiatedBy: {username: demo}
  sync: {syncOptions: [CreateNamespace=true]}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: payments
  annotations:
    tiphys.dev/depends-on: database
    notifications.argoproj.io/subscribe.on-health-degraded.terminal: ""
spec:
  project: store
  source: {repoURL: "REPOSITORY", targetRevision: main, path: payments}
  destination: {name: in-cluster, namespace: store-payments}
  syncPolicy: {automated: {prune: true}, syncOptions: [CreateNamespace=true]}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: reports
  annotations:
    tiphys.dev/depends-on: payments
spec:
  project: store
  source: {repoURL: "REPOSITORY", targetRevision: main, path: reports}
  destination: {name: in-cluster, namespace: store-reports}
  syncPolicy: {automated: {prune: true}, syncOptions: [CreateNamespace=true]}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: regions
spec:
  syncPolicy: {applicationsSync: create-update}
  generators:
    - list: {elements: [{region: eu}, {region: us}, {region: asia}]}
  template:
    metadata: {name: "region-{{region}}"}
    spec:
      project: store
      source: {repoURL: "REPOSITORY", targetRevision: main, path: region}
      destination: {name: in-cluster, namespace: "store-{{region}}"}
      syncPolicy: {automated: {prune: true}, syncOptions: [CreateNamespace=true]}
