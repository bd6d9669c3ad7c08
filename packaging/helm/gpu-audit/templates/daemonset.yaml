apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "gpu-audit.metadata" (list . dict) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "gpu-audit.selector" . | nindent 6 }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        {{- include "gpu-audit.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        # A file that is mounted by subPath never changes, so a new config needs new pods.
        checksum/config: {{ toYaml .Values.config | sha256sum }}
        kubectl.kubernetes.io/default-container: gpu-audit
        {{- if not .Values.podMonitor.enabled }}
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ .Values.port | quote }}
        {{- end }}
        {{- if and (not .Values.privileged) (semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version) }}
        container.apparmor.security.beta.kubernetes.io/gpu-audit: unconfined
        {{- end }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      hostPID: true
      serviceAccountName: {{ include "gpu-audit.name" . }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . }}
      {{- end }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      tolerations: {{ toJson .Values.tolerations }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      {{- if .Values.affinity }}
      affinity: {{ toJson .Values.affinity }}
      {{- else if and .Values.gpuNodeLabels (not .Values.nodeSelector) }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              {{- range .Values.gpuNodeLabels }}
              - matchExpressions:
                  - {key: {{ quote . }}, operator: Exists}
                  - {key: {{ quote . }}, operator: NotIn, values: ["false"]}
              {{- end }}
      {{- end }}
      containers:
        - name: gpu-audit
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - watch
            - --host-root=/proc/1/root
            - --interval={{ .Values.interval }}
            - --listen=:{{ .Values.port }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ .Values.port }}}
          readinessProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson .Values.resources }}
          # docs/kubernetes.md says what each of these is for.
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            {{- if .Values.privileged }}
            privileged: true
            {{- else }}
            capabilities:
              drop: [ALL]
              add: [SYS_PTRACE, SYS_CHROOT, SYS_ADMIN, NET_ADMIN, SYSLOG, SETUID, SETGID, KILL, IPC_LOCK, DAC_OVERRIDE, DAC_READ_SEARCH, MKNOD, CHOWN, FOWNER]
            seccompProfile: {type: RuntimeDefault}
            seLinuxOptions: {type: spc_t}
            {{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
            appArmorProfile: {type: Unconfined}
            {{- end }}
            {{- end }}
          # Anyone may write to a volume's top directory, and gpu-audit trusts no file in such a place
          # unless it is sticky, as one in memory is. So the config is mounted by subPath.
          volumeMounts:
            - {name: run, mountPath: /run}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.history.hostPath }}
            - {name: history, mountPath: /var/lib/gpu-audit}
            {{- else }}
            - {name: history, mountPath: /var/lib}
            {{- end }}
            {{- if .Values.config }}
            - {name: config, mountPath: /etc/gpu-audit/config.yaml, subPath: config.yaml, readOnly: true}
            {{- end }}
      volumes:
        - {name: run, emptyDir: {medium: Memory}}
        - {name: tmp, emptyDir: {medium: Memory}}
        {{- with .Values.history.hostPath }}
        - {name: history, hostPath: {path: {{ quote . }}, type: DirectoryOrCreate}}
        {{- else }}
        - {name: history, emptyDir: {medium: Memory}}
        {{- end }}
        {{- if .Values.config }}
        - {name: config, configMap: {name: {{ include "gpu-audit.name" . }}}}
        {{- end }}
