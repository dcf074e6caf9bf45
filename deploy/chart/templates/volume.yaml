{{- with .Values.persistence }}{{ if and (eq $.Values.mode "single") .enabled (not .existingClaim) -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "inquest.metadata" (list $ (include "inquest.name" $)) | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .storageClass }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources:
    requests: {storage: {{ .size | quote }}}
{{- end }}{{ end }}
