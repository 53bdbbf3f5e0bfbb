{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "tileplan.metadata" . }}
spec:
  podSelector:
    matchLabels: {{- include "tileplan.selector" . | nindent 6 }}
  # The server calls nothing, so no egress is allowed.
  policyTypes: [Ingress, Egress]
  {{- if or $policy.clients $policy.scrapers }}
  ingress:
    {{- /* A rule with no peers would let everyone in. */}}
    {{- $http := $policy.scrapers | default list }}
    {{- if (.Values.http).api }}
    {{- $http = concat $http ($policy.clients | default list) | uniq }}
    {{- end }}
    {{- range $port, $peers := dict "grpc" $policy.clients "http" $http }}
    {{- if $peers }}
    - ports:
        - port: {{ $port }}
      from: {{- toYaml $peers | nindent 8 }}
    {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
