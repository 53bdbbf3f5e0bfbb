{{- if .Values.monitoring.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "tileplan.monitoringMetadata" . }}
spec:
  selector:
    matchLabels: {{- include "tileplan.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      interval: 15s
      relabelings:
        # The alerts tell installations apart by job, and know ours by this word.
        - targetLabel: job
          replacement: tileplan/{{ .Release.Namespace }}/{{ .Release.Name }}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "tileplan.monitoringMetadata" . }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
{{ include "tileplan.monitoringMetadata" . }}
    grafana_dashboard: "1"
data:
  tileplan.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
