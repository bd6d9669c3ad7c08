# It has no role and no token. It is there to be named in an admission policy, or OpenShift's SCC.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "gpu-audit.metadata" (list . dict) | nindent 2 }}
automountServiceAccountToken: false
