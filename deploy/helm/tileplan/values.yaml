# deployment: one central service, which needs no GPU.
# daemonset: a server on each GPU node, which plans for that node's GPUs.
mode: deployment

fullnameOverride: ""

image:
  # Build the Dockerfile, and push it where your cluster can pull it.
  repository: tileplan
  # The chart's appVersion by default.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

server:
  # A profile for requests that name no device, such as mi300x. It skips the probe.
  device: ""
  # A ConfigMap with a file from `tileplan calibrate`. It can hold 1 MiB, so put a large one in
  # binaryData, in gzip.
  calibrationConfigMap: ""
  # In its place, any volume with that file, such as {persistentVolumeClaim: {claimName: learnt}}.
  calibrationVolume: {}
  # The file's key or path there. gzip is known by its content, whatever the name.
  calibrationFile: calibration.json
  # For costly calls. The server's own default would count all of the node's cores.
  threads: 2
  maxWaitingCalls: 1024
  cacheBytes: 67108864
  maxConnectionAgeSeconds: 300
  # Time for a stopping pod to leave DNS and the Service, while it still answers.
  drainDelaySeconds: 5
  drainTimeoutSeconds: 20
  # Any other flags, such as --max-problems=8192.
  extraArgs: []

http:
  # Serves the JSON routes and the web page on port 7471, and adds that port to the Service.
  # Metrics are on the same port, so networkPolicy.scrapers can then call too, unless there is a
  # token or a client CA.
  api: false
  # Names by which it is called, other than the Service's, such as an Ingress's.
  hosts: []

tls:
  # A Secret with tls.crt and tls.key, as cert-manager makes. It turns TLS on.
  secretName: ""
  # A Secret whose ca.crt must have signed each client's certificate. It may be the same one.
  clientCaSecretName: ""

token:
  # A Secret whose key `token` holds the bearer tokens, one to a line.
  secretName: ""

deployment:
  # Used if autoscaling is off.
  replicas: 3
  autoscaling:
    enabled: true
    minReplicas: 3
    maxReplicas: 12
    targetCpuPercent: 70
  disruptionBudget:
    enabled: true
    maxUnavailable: 1
  # How long a new pod must be ready before an old one goes, so that DNS caches have learnt of it.
  minReadySeconds: 30
  nodeSelector: {}
  tolerations: []

daemonset:
  # The kernel hides a GPU from a container that was not given it, and asking for amd.com/gpu would
  # take one from the workers. So the pod is privileged, though not root. Turn this off if your
  # runtime passes GPUs in another way. It has no effect with server.device.
  privileged: true
  # The group that owns /dev/kfd on the nodes. HIP needs it; the small image does not.
  supplementalGroups: []
  runtimeClassName: ""
  # The label below stands for any of AMD's three: itself, feature.node.kubernetes.io/amd-vgpu and
  # amd.com/gpu.family. A node must also match your other labels, and `affinity`. Set it to null
  # to use only those.
  nodeSelector:
    feature.node.kubernetes.io/amd-gpu: "true"
  tolerations:
    - key: amd.com/gpu
      operator: Exists

# There is no CPU limit, since throttling would stall cheap calls along with costly ones.
resources:
  requests:
    cpu: 500m
    memory: 256Mi
  limits:
    memory: 1Gi

affinity: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}

networkPolicy:
  enabled: true
  # Who may call, as NetworkPolicy peers. By default, the pods of this namespace.
  clients:
    - podSelector: {}
  # Who may scrape.
  scrapers:
    - podSelector: {}
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring

monitoring:
  # These two need the Prometheus Operator.
  podMonitor: false
  alerts: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  # For all three, such as the label that your Prometheus selects by.
  labels: {}
