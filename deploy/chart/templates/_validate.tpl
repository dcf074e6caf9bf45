{{/* What values.schema.json cannot say clearly: values that are wrong together. */}}
{{- define "inquest.validate" -}}
{{- $plain := dict -}}
{{- include "inquest.flatten" (dict "table" .Values.settings "into" $plain "prefix" "") -}}
{{- $given := concat (keys $plain) (keys .Values.secretSettings) -}}
{{- $inBucket := or (hasKey .Values.secretSettings "archive.url") (regexMatch `^(s3|gs|az|abfss?)://` (get $plain "archive.url" | toString)) -}}
{{- $problems := list -}}

{{- if eq .Values.mode "stages" -}}
  {{- if not (or (get $plain "nats.url") (hasKey .Values.secretSettings "nats.url")) -}}
    {{- $problems = append $problems "mode stages needs a broker that all stages share: set nats.url in settings or secretSettings" -}}
  {{- end -}}
  {{- if not $inBucket -}}
    {{- $problems = append $problems "mode stages needs a bucket that all stages share: set settings.archive.url to an s3://, gs:// or az:// address" -}}
  {{- end -}}
  {{- if .Values.persistence.existingClaim -}}
    {{- $problems = append $problems "persistence.existingClaim needs mode single: stages have no volume" -}}
  {{- end -}}
{{- else -}}
  {{- if .Values.stages -}}
    {{- $problems = append $problems "stages.* needs mode stages: mode single is always one pod" -}}
  {{- end -}}
  {{- if and (gt (get $plain "nats.replicas" | int) 1) (not (has "nats.url" $given)) -}}
    {{- $problems = append $problems "settings.nats.replicas needs nats.url: the private broker is one server" -}}
  {{- end -}}
  {{- if and .Values.persistence.existingClaim (not .Values.persistence.enabled) -}}
    {{- $problems = append $problems "persistence.existingClaim needs persistence.enabled" -}}
  {{- end -}}
  {{- if and .Values.prune.olderThan (not .Values.persistence.enabled) (not $inBucket) -}}
    {{- $problems = append $problems "prune.olderThan needs persistence.enabled or a bucket: its job cannot reach the pod's own disk" -}}
  {{- end -}}
{{- end -}}

{{- range $given -}}
  {{- if hasPrefix "auth." . -}}
    {{- $problems = append $problems (printf "%s comes from the tokens' Secret: set tokens.existingSecret" .) -}}
  {{- else if has . (list "listen" "data_dir" "kubernetes.context") -}}
    {{- $problems = append $problems (printf "the setting %s is the chart's to decide: remove it" .) -}}
  {{- end -}}
{{- end -}}
{{- range $setting, $value := $plain -}}
  {{- $isNamedSecret := regexMatch `^(archive\.options|model|sinks\.[^.]+|prometheus|loki|opensearch|tempo|jaeger|skywalking|hubble)\.(.*[._])?(key|token|password|secret)$` $setting -}}
  {{- $holdsPassword := and (hasSuffix "url" $setting) (ne $setting "archive.url") (regexMatch `^([a-z]+://)?[^/]*@` (toString $value)) -}}
  {{- $isWebhook := and (hasSuffix ".url" $setting) (has (get $plain (print (trimSuffix "url" $setting) "kind")) (list "slack_webhook" "teams" "webhook")) -}}
  {{- if hasKey $.Values.secretSettings $setting -}}
    {{- $problems = append $problems (printf "%s is in both settings and secretSettings" $setting) -}}
  {{- else if or $isNamedSecret $holdsPassword $isWebhook -}}
    {{- $problems = append $problems (printf "settings.%s would put a secret in a ConfigMap: move it to secretSettings" $setting) -}}
  {{- end -}}
{{- end -}}
{{- $needs := dict "slack" (list "token" "channel") "slack_webhook" (list "url") "teams" (list "url") "pagerduty" (list "token" "from") "webhook" (list "url" "secret") -}}
{{- range $name, $sink := .Values.settings.sinks -}}
  {{- range get $needs (toString $sink.kind) | default list -}}
    {{- if not (has (printf "sinks.%s.%s" $name .) $given) -}}
      {{- $problems = append $problems (printf "the sink %s needs sinks.%s.%s, in secretSettings if it is a secret" $name $name .) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range .Values.extraEnv -}}
  {{- if hasPrefix "INQUEST_" .name -}}
    {{- $problems = append $problems (printf "extraEnv holds %s: give it in settings or secretSettings" .name) -}}
  {{- end -}}
{{- end -}}
{{- if and (has "model.url" $given) (not (has "model.name" $given)) -}}
  {{- $problems = append $problems "model.url needs settings.model.name" -}}
{{- end -}}

{{- if and .Values.rbac.namespaces (has "kubernetes.namespaces" $given) -}}
  {{- $problems = append $problems "rbac.namespaces sets kubernetes.namespaces too: remove that setting" -}}
{{- end -}}
{{- $permissions := .Files.Get "files/permissions.yaml" | fromYaml -}}
{{- $unknown := .Values.rbac.omit -}}
{{- range concat $permissions.namespaced $permissions.cluster $permissions.system -}}
  {{- range .resources }}{{ $unknown = without $unknown . }}{{ end -}}
{{- end -}}
{{- range $unknown -}}
  {{- $problems = append $problems (printf "rbac.omit names %s, which is not in files/permissions.yaml" .) -}}
{{- end -}}
{{- if not (or .Values.serviceAccount.create .Values.serviceAccount.name) -}}
  {{- $problems = append $problems "serviceAccount.create is false, so set serviceAccount.name" -}}
{{- end -}}
{{- if and .Values.ingress.enabled (not .Values.ingress.host) -}}
  {{- $problems = append $problems "ingress.enabled needs ingress.host" -}}
{{- end -}}

{{- with $problems }}{{ fail (printf "\n- %s" (join "\n- " (sortAlpha .))) }}{{ end -}}
{{- end -}}
