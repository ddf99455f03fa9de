{{- $image := .Values.image | default (print "tiphys:" .Chart.AppVersion) | quote }}
{{- $confined := "{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}" }}
---
apiVersion: v1
kind: Service
metadata:
  name: tiphys
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: tiphys}
spec:
  selector: {app.kubernetes.io/name: tiphys}
  ports:
    {{- /* As in the Service argocd-server. One port of the pod takes both, and sends plain HTTP on to HTTPS. */}}
    - {name: http, port: 80, targetPort: http}
    - {name: https, port: 443, targetPort: http}
    - {name: metrics, port: 8082, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tiphys
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: tiphys}
spec:
  replicas: {{ int .Values.replicas }}
  selector:
    matchLabels: {app.kubernetes.io/name: tiphys}
  template:
    metadata:
      labels:
        {{- merge (dict "app.kubernetes.io/name" "tiphys") .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: tiphys
      {{- /* Plugins run what repositories hold, so only the controller's container gets the token. */}}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with $value }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- if or .Values.sidecars .Values.initContainers }}
      initContainers:
        - name: copy-cmp-server
          image: {{ $image }}
          command: [cp, -f, /usr/local/bin/tiphys, /var/run/argocd/argocd-cmp-server]
          securityContext: {{ $confined }}
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: var-files, mountPath: /var/run/argocd}
        {{- template "tiphys.more" dict "items" .Values.initContainers "indent" 8 }}
      {{- end }}
      containers:
        - name: tiphys
          image: {{ $image }}
          args:
            - serve
            - --namespace={{ .Release.Namespace }}
            - --leader-elect
            - --listen={{ .Values.listenHost }}:8080
            - --metrics-listen={{ .Values.listenHost }}:8082
            - --data-dir=/var/cache/tiphys/data
            {{- template "tiphys.more" dict "items" .Values.extraArgs "indent" 12 }}
          env:
            - {name: HOME, value: /home/argocd}
            {{- template "tiphys.more" dict "items" .Values.env "indent" 12 }}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 8082}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext: {{ $confined }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
            - {name: data, mountPath: /var/cache/tiphys}
            - {name: tmp, mountPath: /tmp}
            - {name: home, mountPath: /home/argocd}
            - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
            {{- template "tiphys.more" dict "items" .Values.volumeMounts "indent" 12 }}
        {{- template "tiphys.more" dict "items" .Values.sidecars "indent" 8 }}
      volumes:
        - name: token
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap:
                  name: kube-root-ca.crt
                  items: [{key: ca.crt, path: ca.crt}]
              - downwardAPI:
                  items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]
        {{- range list "data" "tmp" "home" "plugins" "var-files" }}
        - {name: {{ . }}, emptyDir: {}}
        {{- end }}
        {{- template "tiphys.more" dict "items" .Values.volumes "indent" 8 }}

{{- define "tiphys.more" }}
{{- if .items }}{{ toYaml .items | nindent .indent }}{{ end }}
{{- end }}
