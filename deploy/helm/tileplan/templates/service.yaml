apiVersion: v1
kind: Service
{{ include "tileplan.metadata" . }}
spec:
  {{- if eq .Values.mode "deployment" }}
  # Headless, so that clients see each replica. One address would pin a connection to one of them.
  clusterIP: None
  {{- else }}
  # A worker reaches the server that has seen its own node's GPUs.
  internalTrafficPolicy: Local
  {{- end }}
  selector: {{- include "tileplan.selector" . | nindent 4 }}
  ports:
    - name: grpc
      port: 7470
      targetPort: grpc
      appProtocol: {{ if .Values.tls.secretName }}tls{{ else }}grpc{{ end }}
    {{- if (.Values.http).api }}
    - name: http
      port: 7471
      targetPort: http
    {{- end }}
