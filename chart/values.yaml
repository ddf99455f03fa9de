# No image is published: build the Dockerfile, push it, and name it here. Empty means tiphys:<appVersion>.
image: ""
imagePullSecrets: []

# Replicas share the applications, and each answers the API.
replicas: 1
resources:
  requests: {cpu: 100m, memory: 256Mi}

# With true, Tiphys has no cluster-wide right, and deploys to this cluster only in managedNamespaces.
namespaced: false
managedNamespaces: []
# Adds the cluster Secret that lists managedNamespaces. Leave it off beside Argo CD, which would read it too.
clusterSecret: false
# What Tiphys may do in the whole cluster, or in each of managedNamespaces.
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}

# "[::]" on an IPv6 cluster.
listenHost: 0.0.0.0
# Such as [--insecure] behind an Ingress that ends TLS, or [--root-path=/cd].
extraArgs: []
env: []
volumeMounts: []
volumes: []
initContainers: []
# Config management plugins. They may mount the volumes var-files and plugins, and get no service account token.
sidecars: []

serviceAccountAnnotations: {}
podAnnotations: {}
podLabels: {}
# Sidecars must run as the same user, to share their sockets.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 999
  runAsGroup: 999
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
