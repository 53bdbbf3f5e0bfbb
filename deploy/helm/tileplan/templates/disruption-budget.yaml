{{- if and (eq .Values.mode "deployment") .Values.deployment.disruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "tileplan.metadata" . }}
spec:
  maxUnavailable: {{ .Values.deployment.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "tileplan.selector" . | nindent 6 }}
{{- end }}
