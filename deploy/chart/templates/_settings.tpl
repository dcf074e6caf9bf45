{{/* inquest.toml: the user's settings, with those that follow from other values. */}}
{{- define "inquest.settings" -}}
{{- $derived := dict "listen" "0.0.0.0:8480" "data_dir" "/var/lib/inquest" -}}
{{- with .Values.rbac.namespaces }}{{ $_ := set $derived "kubernetes" (dict "namespaces" .) }}{{ end -}}
{{- with .Values.ingress }}{{ if .enabled -}}
{{- $_ := set $derived "public_url" (printf "%s://%s" (ternary "http" "https" (empty .tlsSecret)) .host) -}}
{{- end }}{{ end -}}
{{- mustMergeOverwrite $derived (deepCopy .Values.settings) | toToml -}}
{{- end -}}

{{/* Adds the leaves of .table to .into, under dotted names that start with .prefix. */}}
{{- define "inquest.flatten" -}}
{{- range $key, $value := .table -}}
{{- if kindIs "map" $value -}}
{{- include "inquest.flatten" (dict "table" $value "into" $.into "prefix" (printf "%s%s." $.prefix $key)) -}}
{{- else if not (kindIs "invalid" $value) -}}
{{- $_ := set $.into (print $.prefix $key) $value -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{/* The Secret's data. It is kept on the root context, so that the Secret and the pods' checksum agree. */}}
{{- define "inquest.generatedTokens" -}}
{{- if not (hasKey . "generatedTokens") -}}
{{- $earlier := (lookup "v1" "Secret" .Release.Namespace (include "inquest.tokensSecret" .)).data | default dict -}}
{{- $tokens := dict -}}
{{- range list "ingest-token" "read-token" -}}
{{- $_ := set $tokens . (get $earlier . | default (randAlphaNum 40 | b64enc)) -}}
{{- end -}}
{{- $_ := set . "generatedTokens" $tokens -}}
{{- end -}}
{{- toYaml .generatedTokens -}}
{{- end -}}

{{/* The variables of one component, which gets only the secrets that it uses: (list $ COMPONENT). */}}
{{- define "inquest.env" -}}
{{- $root := first . -}}
{{- $component := last . -}}
{{- $tokens := include "inquest.tokensSecret" $root -}}
{{- $secrets := deepCopy $root.Values.secretSettings -}}
{{- $_ := set $secrets "auth.read_token" (dict "name" $tokens "key" "read-token") -}}
{{- $_ := set $secrets "auth.ingest_token" (dict "name" $tokens "key" "ingest-token") -}}
{{- $onlyFor := dict
  "ingest" `^auth\.ingest_token$`
  "collectors" `^(prometheus|loki|opensearch|tempo|jaeger|skywalking|hubble)\.`
  "agent" `^model\.(embeddings\.)?key$`
  "reporter" `^sinks\.` -}}
{{- range $setting, $source := $secrets -}}
{{- $isForAnother := false -}}
{{- range $pattern := omit $onlyFor $component }}{{ if regexMatch $pattern $setting }}{{ $isForAnother = true }}{{ end }}{{ end -}}
{{- if or (eq $component "all") (not $isForAnother) }}
- name: INQUEST_{{ $setting | replace "." "__" | upper }}
  valueFrom:
    secretKeyRef: {name: {{ $source.name | quote }}, key: {{ $source.key | quote }}}
{{- end -}}
{{- end -}}
{{- with $root.Values.extraEnv }}
{{ toYaml . }}
{{- end -}}
{{- end -}}
