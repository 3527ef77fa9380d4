{{- include "gcguard.validate" . }}
{{- $name := include "gcguard.fullname" . }}
{{- $managed := eq .Values.tls.source "managed" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  {{- include "gcguard.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  # Gives API servers time to learn of a new replica before an old one stops.
  minReadySeconds: 2
  revisionHistoryLimit: 3
  strategy:
    type: RollingUpdate
    rollingUpdate:
      {{- if .Values.hostNetwork }}
      # An extra pod may find no node with the port free.
      maxSurge: 0
      maxUnavailable: 1
      {{- else }}
      maxSurge: 1
      maxUnavailable: 0
      {{- end }}
  selector:
    matchLabels:
      {{- include "gcguard.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "gcguard.selectorLabels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "gcguard.serviceAccount" . }}
      priorityClassName: {{ .Values.priorityClassName | default $name }}
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds .Values.webhook.timeoutSeconds 10 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- include "gcguard.podSpec" . | nindent 6 }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "gcguard.selectorLabels" $ | nindent 14 }}
        {{- end }}
        {{- end }}
      containers:
        - name: gcguard
          {{- include "gcguard.container" . | nindent 10 }}
          args:
            - serve
            - "--listen={{ .Values.listenAddress }}:{{ .Values.ports.webhook }}"
            - "--metrics-listen={{ .Values.listenAddress }}:{{ .Values.ports.metrics }}"
            - --namespace={{ .Release.Namespace }}
            - "--system-namespaces={{ join "," .Values.webhook.systemNamespaces }}"
            - --policy=/etc/gcguard/config/policy.yaml
            - --deadline={{ mul .Values.webhook.timeoutSeconds 500 }}ms
            - --drain-delay={{ .Values.drainSeconds }}s
            {{- with .Values.clusterName }}
            - "--cluster-name={{ . }}"
            {{- end }}
            {{- if .Values.audit.record }}
            - --record
            - --record-max-age={{ .Values.audit.maxAge }}
            - --record-max-count={{ int .Values.audit.maxCount }}
            {{- end }}
            {{- if $managed }}
            - --tls-secret={{ $name }}-tls
            - --service={{ $name }}
            - --webhook-configuration={{ $name }}
            - --ca-validity={{ .Values.tls.managed.caValidity }}
            - --cert-validity={{ .Values.tls.managed.certValidity }}
            - --ca-overlap={{ .Values.tls.managed.caOverlap }}
            {{- else }}
            - --tls-cert=/etc/gcguard/tls/tls.crt
            - --tls-key=/etc/gcguard/tls/tls.key
            {{- end }}
            {{- if .Values.tls.clientCA }}
            - --client-ca=/etc/gcguard/config/client-ca.crt
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ . | quote }}
            {{- end }}
          ports:
            - {name: webhook, containerPort: {{ .Values.ports.webhook }}}
            - {name: metrics, containerPort: {{ .Values.ports.metrics }}}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 3
            failureThreshold: 3
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # No subPath: the kubelet would never update the files.
          volumeMounts:
            - {name: config, mountPath: /etc/gcguard/config, readOnly: true}
            {{- if not $managed }}
            - {name: tls, mountPath: /etc/gcguard/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ $name }}
        {{- if not $managed }}
        - name: tls
          secret:
            secretName: {{ ternary .Values.tls.existing.secretName (printf "%s-cert" $name) (eq .Values.tls.source "existing") }}
        {{- end }}
