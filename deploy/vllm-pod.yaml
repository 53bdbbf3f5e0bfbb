# vLLM on eight MI300X. An init container exports predicted configs for its experts to a shared volume.
#
# The init container runs the image of this repository's Dockerfile, and needs no GPU and no server. It leaves out
# the files that vLLM 0.35.0 ships measured; for another image, add --engine-version. Dense configs are read only from
# vLLM's package, and so are not used here. The plugin reaches those too: see docs/engines.md.
apiVersion: v1
kind: Pod
metadata:
  name: vllm
spec:
  initContainers:
    - name: export
      image: tileplan
      imagePullPolicy: IfNotPresent
      command: [tileplan, export]
      # Keep the layout the same as vLLM's below. One that is illegal or too large stops the pod here.
      args: [/models/Qwen3-235B-FP8, --device=mi300x, --tp=8, --ep, --output=/configs]
      volumeMounts:
        - {name: models, mountPath: /models, readOnly: true}
        - {name: configs, mountPath: /configs}
      resources:
        requests: {cpu: 100m, memory: 128Mi}
        limits: {memory: 256Mi}
      securityContext:
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
  containers:
    - name: vllm
      image: vllm/vllm-openai-rocm:v0.35.0
      command: [vllm, serve]
      args:
        - /models/Qwen3-235B-FP8
        - --tensor-parallel-size=8
        - --enable-expert-parallel
      env:
        # This also changes the LoRA kernels of expert layers. With such adapters, use the plugin.
        - {name: VLLM_TUNED_CONFIG_FOLDER, value: /configs}
      ports:
        - {name: http, containerPort: 8000}
      readinessProbe:
        httpGet: {path: /health, port: http}
      volumeMounts:
        - {name: models, mountPath: /models, readOnly: true}
        - {name: configs, mountPath: /configs, readOnly: true}
        - {name: shm, mountPath: /dev/shm}
      resources:
        limits: {amd.com/gpu: 8}
  volumes:
    - name: models
      persistentVolumeClaim: {claimName: models}
    # A ConfigMap will not do: its keys cannot hold the =, commas and brackets of these names.
    - name: configs
      emptyDir: {sizeLimit: 16Mi}
    - name: shm
      emptyDir: {medium: Memory, sizeLimit: 16Gi}
