# Two replicas, on ports 8000 and 8001, and two workers. docs/cluster.md says how to start it.
name: tagbridge-cluster

x-tagbridge: &tagbridge
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    TAGBRIDGE_API_KEY: ${TAGBRIDGE_API_KEY:?choose a key for the API}
    TAGBRIDGE_READ_API_KEY: ${TAGBRIDGE_READ_API_KEY:-}
    TAGBRIDGE_ROOT_PATH: ${TAGBRIDGE_ROOT_PATH:-}
    TAGBRIDGE_TRUSTED_PROXIES: ${TAGBRIDGE_TRUSTED_PROXIES:-}
    TAGBRIDGE_DATABASE_URL: postgresql://tagbridge@postgres/tagbridge
    TAGBRIDGE_STORAGE_URL: s3://tagbridge
    TAGBRIDGE_BROKER_URL: redis://redis:6379/0
    PGPASSWORD: &database-password ${POSTGRES_PASSWORD:?choose a password for the database}
    AWS_ENDPOINT_URL: http://store:8333
    AWS_ACCESS_KEY_ID: tagbridge
    AWS_SECRET_ACCESS_KEY: &store-password ${STORE_PASSWORD:?choose a password for the file store}
  volumes:
    - cache:/cache
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}
    store: {condition: service_healthy}
  deploy:
    replicas: 2
  init: true
  restart: unless-stopped
  stop_grace_period: 1m

services:
  api:
    <<: *tagbridge
    ports:
      - 127.0.0.1:8000-8001:8000

  worker:
    <<: *tagbridge
    command: [worker]
    healthcheck:
      disable: true

  postgres:
    image: pgvector/pgvector:0.8.1-pg18
    command: [postgres, -c, shared_buffers=1GB, -c, maintenance_work_mem=1GB, -c, max_connections=200]
    shm_size: 2gb
    environment:
      POSTGRES_USER: tagbridge
      POSTGRES_PASSWORD: *database-password
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tagbridge]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  # It holds nothing that needs saving.
  redis:
    image: redis:8
    command: [redis-server, --save, ""]
    restart: unless-stopped

  # It makes the bucket on the first write.
  store:
    image: chrislusf/seaweedfs:4.18
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: tagbridge
      AWS_SECRET_ACCESS_KEY: *store-password
    volumes:
      - store:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

volumes:
  cache:
  postgres:
  store:
