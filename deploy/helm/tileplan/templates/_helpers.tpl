{{- define "tileplan.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-tileplan" .Release.Name) (contains "tileplan" .Release.Name) -}}
{{- default $name .Values.fullnameOverride | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "tileplan.selector" -}}
app.kubernetes.io/name: tileplan
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "tileplan.labels" -}}
{{ include "tileplan.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* Ends with the labels, so that a caller can add to them. */}}
{{- define "tileplan.metadata" -}}
metadata:
  name: {{ include "tileplan.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "tileplan.labels" . | nindent 4 }}
{{- end -}}

{{- define "tileplan.monitoringMetadata" -}}
{{ include "tileplan.metadata" . }}
{{- with .Values.monitoring.labels }}
{{- toYaml . | nindent 4 }}
{{- end }}
{{- end -}}
