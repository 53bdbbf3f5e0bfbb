apiVersion: v2
name: tileplan
description: Sizes and plans model deployments, and picks GEMM tiles for their workers
type: application
version: 0.2.0
appVersion: 0.2.0
# The first release in which gRPC probes are stable.
kubeVersion: ">=1.27.0-0"
