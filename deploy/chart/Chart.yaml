apiVersion: v2
name: inquest
description: Root-cause analysis for Kubernetes that claims only what its evidence proves
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [alertmanager, incidents, root-cause]
annotations:
  licenses: Apache-2.0
