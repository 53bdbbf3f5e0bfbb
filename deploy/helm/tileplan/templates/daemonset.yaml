{{- if eq .Values.mode "daemonset" }}
apiVersion: apps/v1
kind: DaemonSet
{{ include "tileplan.metadata" . }}
spec:
  # A node's new pod is ready before its old one stops.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 10%
      maxUnavailable: 0
  selector:
    matchLabels: {{- include "tileplan.selector" . | nindent 6 }}
  template: {{- include "tileplan.pod" . | nindent 4 }}
{{- end }}
