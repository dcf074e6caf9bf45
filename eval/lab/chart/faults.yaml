apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: $SHOP}
spec:
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: server
          image: localhost:5000/busybox:1
          # It lives long enough for cAdvisor to see each run.
          command: [sh, -c, echo loading; sleep 12; exec dd if=/dev/zero of=/dev/null bs=200M count=1]
          resources: {limits: {memory: 48Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: invoices, namespace: $BILLING}
spec:
  selector: {matchLabels: {app: invoices}}
  template:
    metadata: {labels: {app: invoices}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: server
          image: localhost:5000/busybox:1
          command: [httpd, -f, -p, "8080"]
          ports: [{containerPort: 8080}]
          readinessProbe: {httpGet: {path: /, port: 8081}, periodSeconds: 2, timeoutSeconds: 5}
