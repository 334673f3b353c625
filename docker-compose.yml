# Set POSTGRES_PASSWORD and ASSAYCAST_ADMIN_KEY in .env first: see docs/operations.md.
name: assaycast

x-service: &service
  restart: unless-stopped
  logging:
    driver: local  # it rotates

x-assaycast: &assaycast
  <<: *service
  build:
    context: .
    dockerfile: docker/Dockerfile
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 40s
  depends_on:
    postgres:
      condition: service_healthy

x-settings: &settings
  # The password stays out of the URL, so it needs no escaping.
  ASSAYCAST_DATABASE_URL: postgresql://assaycast@postgres/assaycast
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
  ASSAYCAST_CLIENT_TIMEOUT_SECONDS: ${ASSAYCAST_CLIENT_TIMEOUT_SECONDS:-}
  ASSAYCAST_CORS_ORIGINS: ${ASSAYCAST_CORS_ORIGINS:-}
  ASSAYCAST_KEEP_FORECASTS_DAYS: ${ASSAYCAST_KEEP_FORECASTS_DAYS:-}
  ASSAYCAST_KEEP_TAGS_DAYS: ${ASSAYCAST_KEEP_TAGS_DAYS:-}
  ASSAYCAST_LOG_LEVEL: ${ASSAYCAST_LOG_LEVEL:-}
  ASSAYCAST_TRAINING_TIMEOUT_SECONDS: ${ASSAYCAST_TRAINING_TIMEOUT_SECONDS:-}

services:
  postgres:
    <<: *service
    image: postgres:17
    environment:
      POSTGRES_USER: assaycast
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # By TCP, since the server that sets up a new database listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, assaycast]
      interval: 5s
      start_period: 60s

  api:  # the image's own health check asks /readyz
    <<: *assaycast
    command: [serve, --host, 0.0.0.0, --no-worker, --workers, "${API_PROCESSES:-1}"]
    environment:
      <<: *settings
      # Required here, because a key made by the first start would stay in the container's log.
      ASSAYCAST_ADMIN_KEY: ${ASSAYCAST_ADMIN_KEY:?set it in .env}
    ports:
      - ${PUBLISH_ON:-127.0.0.1:8000}:8000

  worker:
    <<: *assaycast
    command: [worker]
    environment: *settings
    healthcheck:
      # It replaces its own training process. What it cannot mend is a database out of reach.
      test: [CMD, assaycast, keys, list]
      interval: 60s
      timeout: 20s
      start_period: 60s

volumes:
  database:
