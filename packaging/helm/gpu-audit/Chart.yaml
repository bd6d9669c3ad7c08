apiVersion: v2
name: gpu-audit
description: Proves on each GPU node that each pod can reach only the GPUs it was given.
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.25.0-0"
