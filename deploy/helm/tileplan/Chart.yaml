apiVersion: v2
name: tileplan
description: Picks GEMM tiles and plans shards for inference workers, over gRPC
type: application
version: 0.1.0
appVersion: 0.1.0
# The first release in which gRPC probes are stable.
kubeVersion: ">=1.27.0-0"
