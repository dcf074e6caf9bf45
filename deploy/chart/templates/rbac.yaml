{{- /* A role and its binding. Without a .namespace they are cluster-wide. */ -}}
{{- define "inquest.grant" -}}
{{- $root := .root -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) -}}
{{- /* Releases of one name in two namespaces must not share these. */ -}}
{{- $name := printf "%s-%s" (include "inquest.name" $root) $root.Release.Namespace -}}
{{- $metadata := dict "name" $name "labels" (include "inquest.labels" $root | fromYaml) -}}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules:
  {{- range .rules }}
  {{- $resources := .resources }}
  {{- range $root.Values.rbac.omit }}{{ $resources = without $resources . }}{{ end }}
  {{- if $resources }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson $resources }}
    verbs: {{ toJson .verbs }}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "inquest.serviceAccount" $root }}, namespace: {{ $root.Release.Namespace | quote }}}
{{- end -}}

{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "inquest.metadata" (list . (include "inquest.serviceAccount" .)) | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
{{- end }}

{{- if .Values.rbac.create }}
{{- $read := .Files.Get "files/permissions.yaml" | fromYaml }}
{{- if not .Values.rbac.namespaces }}
{{- include "inquest.grant" (dict "root" . "rules" (concat $read.namespaced $read.cluster $read.system)) }}
{{- else if .Values.rbac.clusterObjects }}
{{- include "inquest.grant" (dict "root" . "rules" $read.cluster) }}
{{- end }}
{{- range .Values.rbac.namespaces }}
{{- $rules := concat $read.namespaced (ternary $read.system list (has . $read.systemNamespaces)) }}
{{- include "inquest.grant" (dict "root" $ "namespace" . "rules" $rules) }}
{{- end }}
{{- end }}
