{{/* The pod of either mode. */}}
{{- define "tileplan.pod" -}}
{{- $onNodes := eq .Values.mode "daemonset" -}}
{{- $mode := get .Values .Values.mode -}}
{{- $server := .Values.server -}}
{{- $probes := and $onNodes (not $server.device) -}}
{{- $privileged := and $probes $mode.privileged -}}
{{- if and .Values.tls.clientCaSecretName (not .Values.tls.secretName) -}}
{{- fail "tls.clientCaSecretName needs tls.secretName" -}}
{{- end -}}
{{- $secrets := dict "tls" .Values.tls.secretName "client-ca" .Values.tls.clientCaSecretName "token" .Values.token.secretName -}}
metadata:
  labels:
    {{- include "tileplan.labels" . | nindent 4 }}
    {{- with .Values.podLabels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  annotations: {{- toYaml .Values.podAnnotations | nindent 4 }}
spec:
  automountServiceAccountToken: false
  # A Service named tileplan would otherwise add its own TILEPLAN_* variables.
  enableServiceLinks: false
  terminationGracePeriodSeconds: {{ add $server.drainDelaySeconds $server.drainTimeoutSeconds 5 }}
  {{- with .Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- with .Values.priorityClassName }}
  priorityClassName: {{ quote . }}
  {{- end }}
  {{- with $mode.runtimeClassName }}
  runtimeClassName: {{ quote . }}
  {{- end }}
  {{- $nodeSelector := $mode.nodeSelector | default dict }}
  {{- $affinity := .Values.affinity | default dict }}
  {{- $gpuLabel := "feature.node.kubernetes.io/amd-gpu" }}
  {{- if and $onNodes (eq (toString (get $nodeSelector $gpuLabel)) "true") }}
  {{- $nodeSelector = omit $nodeSelector $gpuLabel }}
  {{- $affinity = include "tileplan.gpuAffinity" $affinity | fromYaml }}
  {{- end }}
  {{- with $nodeSelector }}
  nodeSelector: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- with $mode.tolerations }}
  tolerations: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- with $affinity }}
  affinity: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- if not $onNodes }}
  topologySpreadConstraints:
    {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
    - topologyKey: {{ . }}
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "tileplan.selector" $ | nindent 10 }}
    {{- end }}
  {{- end }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    {{- with $mode.supplementalGroups }}
    supplementalGroups: {{ toJson . }}
    {{- end }}
    seccompProfile:
      type: RuntimeDefault
  containers:
    - name: tileplan
      image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      args: {{- include "tileplan.args" . | nindent 8 }}
      ports:
        - name: grpc
          containerPort: 7470
        - name: http
          containerPort: 7471
      # Three times the probe's deadline. A restart then has the server look for GPUs again.
      startupProbe:
        {{- include "tileplan.probe" (list . "/readyz") | nindent 8 }}
        periodSeconds: 1
        failureThreshold: 30
      readinessProbe:
        {{- include "tileplan.probe" (list . "/readyz") | nindent 8 }}
        periodSeconds: 5
      livenessProbe:
        {{- include "tileplan.probe" (list . "/healthz") | nindent 8 }}
        periodSeconds: 10
        failureThreshold: 6
      resources: {{- toYaml .Values.resources | nindent 8 }}
      securityContext:
        readOnlyRootFilesystem: true
        privileged: {{ not (not $privileged) }}
        # Kubernetes refuses false for a privileged container.
        allowPrivilegeEscalation: {{ not (not $privileged) }}
        capabilities:
          drop: [ALL]
      # Whole folders, since a file that is mounted by subPath is never renewed.
      {{- if or $server.calibrationConfigMap $server.calibrationVolume (compact (values $secrets)) }}
      volumeMounts:
        {{- range $name, $source := merge (dict "calibration" (or $server.calibrationConfigMap $server.calibrationVolume)) $secrets }}
        {{- if $source }}
        - name: {{ $name }}
          mountPath: /etc/tileplan/{{ $name }}
          readOnly: true
        {{- end }}
        {{- end }}
  volumes:
    {{- with $server.calibrationConfigMap }}
    - name: calibration
      configMap:
        name: {{ quote . }}
    {{- end }}
    {{- with $server.calibrationVolume }}
    {{- if $server.calibrationConfigMap }}
    {{- fail "give server.calibrationConfigMap or server.calibrationVolume, and not both" }}
    {{- end }}
    - name: calibration
      {{- toYaml (omit . "name") | nindent 6 }}
    {{- end }}
    {{- range $name, $secret := $secrets }}
    {{- if $secret }}
    - name: {{ $name }}
      secret:
        secretName: {{ quote $secret }}
        defaultMode: 288  # 0440
        {{- if eq $name "client-ca" }}
        # The authority's own key may be in the same Secret.
        items:
          - key: ca.crt
            path: ca.crt
        {{- end }}
    {{- end }}
    {{- end }}
      {{- end }}
{{- end -}}

{{/*
Narrows an affinity to nodes with an AMD GPU. AMD's GPU operator sets the first label for a card and the second
for a virtual function, and its device plugin's labeller sets the third. A node need match only one term, so each
of the given terms is repeated with each label.
*/}}
{{- define "tileplan.gpuAffinity" -}}
{{- $labels := list
  (dict "key" "feature.node.kubernetes.io/amd-gpu" "operator" "In" "values" (list "true"))
  (dict "key" "feature.node.kubernetes.io/amd-vgpu" "operator" "In" "values" (list "true"))
  (dict "key" "amd.com/gpu.family" "operator" "Exists") -}}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" -}}
{{- $nodeAffinity := deepCopy (.nodeAffinity | default dict) -}}
{{- $terms := list -}}
{{- range $term := (get $nodeAffinity $required | default dict).nodeSelectorTerms | default (list dict) -}}
{{- range $labels -}}
{{- $terms = append $terms (set (deepCopy $term) "matchExpressions" (append ($term.matchExpressions | default list) .)) -}}
{{- end -}}
{{- end -}}
{{- toYaml (set (deepCopy .) "nodeAffinity" (set $nodeAffinity $required (dict "nodeSelectorTerms" $terms))) -}}
{{- end -}}

{{/* int64 keeps Helm from writing a large number as 6.7108864e+07. */}}
{{- define "tileplan.args" -}}
{{- $server := .Values.server -}}
- --listen=0.0.0.0:7470
- --http-listen=0.0.0.0:7471
{{- $http := .Values.http | default dict }}
{{- if $http.api }}
{{- $name := include "tileplan.fullname" . }}
{{- $inNamespace := printf "%s.%s" $name .Release.Namespace }}
{{- $own := list $name $inNamespace (printf "%s.svc" $inNamespace) (printf "%s.svc.cluster.local" $inNamespace) }}
- --http-api=on
- --http-hosts={{ concat $own ($http.hosts | default list) | join "," }}
{{- else }}
- --http-api=off
{{- end }}
- --threads={{ int64 $server.threads }}
- --max-waiting-calls={{ int64 $server.maxWaitingCalls }}
- --cache-bytes={{ int64 $server.cacheBytes }}
- --max-connection-age-s={{ int64 $server.maxConnectionAgeSeconds }}
- --drain-delay-s={{ int64 $server.drainDelaySeconds }}
- --drain-timeout-s={{ int64 $server.drainTimeoutSeconds }}
{{- if $server.device }}
- {{ printf "--device=%s" $server.device | quote }}
{{- else if eq .Values.mode "daemonset" }}
- --require-gpu
{{- end }}
{{- if or $server.calibrationConfigMap $server.calibrationVolume }}
- {{ printf "--calibration=/etc/tileplan/calibration/%s" ($server.calibrationFile | default "calibration.json") | quote }}
{{- end }}
{{- if .Values.tls.secretName }}
- --tls-cert=/etc/tileplan/tls/tls.crt
- --tls-key=/etc/tileplan/tls/tls.key
{{- end }}
{{- if .Values.tls.clientCaSecretName }}
- --tls-client-ca=/etc/tileplan/client-ca/ca.crt
{{- end }}
{{- if .Values.token.secretName }}
- --token-file=/etc/tileplan/token/token
{{- end }}
{{- range $server.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end -}}

{{/* Takes the root and an HTTP path, for the kubelet's gRPC probes cannot speak TLS. */}}
{{- define "tileplan.probe" -}}
{{- if (first .).Values.tls.secretName -}}
httpGet:
  port: http
  path: {{ last . }}
{{- else -}}
grpc:
  port: 7470
{{- end }}
timeoutSeconds: 3
{{- end -}}
