{{/* What every pod's spec holds besides its container and its affinity: (list $ COMPONENT). */}}
{{- define "inquest.pod" -}}
{{- $root := first . -}}
{{- $values := $root.Values -}}
serviceAccountName: {{ include "inquest.serviceAccount" $root }}
automountServiceAccountToken: {{ has (last .) (list "all" "collectors") }}
enableServiceLinks: false
securityContext: {{- toYaml $values.podSecurityContext | nindent 2 }}
{{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get $values $field }}
{{ toYaml (dict $field .) }}
{{- end }}
{{- end }}
volumes:
  - name: settings
    configMap: {name: {{ include "inquest.name" $root }}}
  - {name: tmp, emptyDir: {}}
  - name: data
    {{- if and (eq $values.mode "single") $values.persistence.enabled }}
    persistentVolumeClaim:
      claimName: {{ default (include "inquest.name" $root) $values.persistence.existingClaim }}
    {{- else }}
    emptyDir: {}
    {{- end }}
  {{- with $values.extraVolumes }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end -}}

{{/* What every container holds besides its arguments, ports and probes: (list $ COMPONENT). */}}
{{- define "inquest.container" -}}
{{- $values := (first .).Values -}}
name: inquest
image: {{ include "inquest.image" (first .) | quote }}
imagePullPolicy: {{ $values.image.pullPolicy }}
command: [inquest]
{{- /* inquest.toml is read from here, so commands under `kubectl exec` find it too. */}}
workingDir: /etc/inquest
env: {{- include "inquest.env" . | trim | nindent 2 }}
resources: {{- mustMergeOverwrite (deepCopy ($values.resources | default dict)) (dig (last .) "resources" dict $values.stages) | toYaml | nindent 2 }}
securityContext: {{- toYaml $values.securityContext | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
  - {name: settings, mountPath: /etc/inquest, readOnly: true}
  - {name: tmp, mountPath: /tmp}
  - {name: data, mountPath: /var/lib/inquest}
  {{- with $values.extraVolumeMounts }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end -}}
