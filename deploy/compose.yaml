# Inquest beside a cluster rather than in it. docs/deployment.md says how to fill the folder "private".
name: inquest
services:
  inquest:
    image: inquest:0.1.0
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    env_file: private/settings.env
    environment:
      KUBECONFIG: /run/secrets/kubeconfig
    secrets: [kubeconfig]
    ports: ["127.0.0.1:8480:8480"]
    volumes: ["data:/var/lib/inquest"]
    tmpfs: [/tmp]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Inquest takes up to 15 seconds over the work in hand, and then stops its broker.
    stop_grace_period: 30s
    healthcheck:
      # The image has no curl.
      test: [CMD, bash, -c, 'exec 3<>/dev/tcp/127.0.0.1/8480 && printf "GET /readyz HTTP/1.0\r\n\r\n" >&3 && grep -q " 200 OK" <&3']
      interval: 10s
      start_period: 2m
volumes:
  data:
secrets:
  kubeconfig:
    file: private/kubeconfig
