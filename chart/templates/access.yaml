{{- $home := .Release.Namespace }}
{{- $managed := uniq .Values.managedNamespaces }}
{{- if and $managed (not .Values.namespaced) }}
{{- fail "managedNamespaces limits nothing unless namespaced is true" }}
{{- end }}

{{- define "tiphys.grant" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
{{- template "tiphys.grant.metadata" . }}
rules:
  {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
{{- template "tiphys.grant.metadata" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: tiphys, namespace: {{ quote .home }}}
{{- end }}

{{- define "tiphys.grant.metadata" }}
metadata:
  name: {{ .name }}
  {{- if eq .kind "Role" }}
  namespace: {{ quote .namespace }}
  {{- end }}
  labels: {app.kubernetes.io/name: tiphys}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tiphys
  namespace: {{ quote $home }}
  labels: {app.kubernetes.io/name: tiphys}
  {{- with .Values.serviceAccountAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}

{{- /* What the controller and its API need. It lists pods to see whether Argo CD's controller runs. */}}
{{- $own := fromYamlArray `
- {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, list, watch, create, update, patch, delete]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
- {apiGroups: [""], resources: [events], verbs: [list, create]}
- {apiGroups: [""], resources: [namespaces], verbs: [get]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update, delete]}
- apiGroups: [argoproj.io]
  resources: [applications, applicationsets, appprojects]
  verbs: [get, list, watch, create, update, patch, delete]
- {apiGroups: [argoproj.io], resources: [applicationsets/status, applicationsets/finalizers], verbs: [update, patch]}
` }}
{{- template "tiphys.grant" dict "kind" "Role" "name" "tiphys" "namespace" $home "home" $home "rules" $own }}

{{- /* Named after the installation, since a cluster may have several. */}}
{{- $deploy := dict "name" (print "tiphys-" $home) "home" $home "rules" .Values.rules }}
{{- if not .Values.namespaced }}
{{- template "tiphys.grant" merge (dict "kind" "ClusterRole") $deploy }}
{{- end }}
{{- range $managed }}
{{- template "tiphys.grant" merge (dict "kind" "Role" "namespace" .) $deploy }}
{{- end }}

{{- if and $managed .Values.clusterSecret }}
---
apiVersion: v1
kind: Secret
metadata:
  name: tiphys-in-cluster
  namespace: {{ quote $home }}
  labels: {app.kubernetes.io/name: tiphys, argocd.argoproj.io/secret-type: cluster}
stringData:
  name: in-cluster
  server: https://kubernetes.default.svc
  namespaces: {{ join "," $managed | quote }}
  config: "{}"
{{- end }}
