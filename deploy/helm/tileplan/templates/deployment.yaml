{{- if eq .Values.mode "deployment" }}
apiVersion: apps/v1
kind: Deployment
{{ include "tileplan.metadata" . }}
spec:
  {{- if not .Values.deployment.autoscaling.enabled }}
  replicas: {{ .Values.deployment.replicas }}
  {{- end }}
  minReadySeconds: {{ .Values.deployment.minReadySeconds }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 0
  selector:
    matchLabels: {{- include "tileplan.selector" . | nindent 6 }}
  template: {{- include "tileplan.pod" . | nindent 4 }}
{{- end }}
