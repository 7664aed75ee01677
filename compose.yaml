# A fleet on one Docker host. docs/operations/fleet.md has the first run's commands.
name: tailplane

x-tailplane: &tailplane
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]

x-shared: &shared
  TAILPLANE_TEMPORAL: temporal:7233
  GITHUB_TOKEN:

services:
  postgresql:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: tailplane
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
    volumes: [postgresql:/var/lib/postgresql/data]
    networks: [store]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tailplane]
      interval: 5s
      start_period: 30s

  # Temporal's development server, which asks for no credentials. For production, point at a cluster.
  temporal:
    image: temporalio/temporal:1.7.2
    restart: unless-stopped
    command: [server, start-dev, --headless, --ip, 0.0.0.0, --db-filename, /home/temporal/temporal.db]
    volumes: [temporal:/home/temporal]

  server:
    <<: *tailplane
    environment:
      <<: *shared
      TAILPLANE_DATABASE_URL: postgresql://tailplane@postgresql/tailplane
      PGPASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
      TAILPLANE_PUBLIC_URL: ${TAILPLANE_PUBLIC_URL:-http://localhost:8245}
      TAILPLANE_METRICS_TOKEN:
      TAILPLANE_MODEL:
    ports: ["127.0.0.1:8245:8245"]
    volumes: [server:/var/lib/tailplane]
    networks: [default, store]
    depends_on:
      postgresql: {condition: service_healthy}
      temporal: {condition: service_started}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8245/health/ready')"]
      interval: 10s
      start_period: 30s

  runner:
    <<: *tailplane
    command: [runner, --label, environment=dev, --monitor-port, "8246"]
    environment:
      <<: *shared
      TAILPLANE_URL: http://server:8245
      TAILPLANE_TOKEN: ${RUNNER_TOKEN:-}
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
    deploy: {replicas: 2}
    # Longer than the runner's own drain.
    stop_grace_period: 620s
    depends_on:
      server: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8246/health/ready')"]
      interval: 10s
      start_period: 30s

networks:
  store: {internal: true}

volumes:
  postgresql:
  server:
  temporal:
