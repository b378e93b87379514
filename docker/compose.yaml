# One container. TAGBRIDGE_API_KEY=... docker compose -f docker/compose.yaml up --build
name: tagbridge

services:
  tagbridge:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      TAGBRIDGE_API_KEY: ${TAGBRIDGE_API_KEY:?choose a key for the API}
      TAGBRIDGE_READ_API_KEY: ${TAGBRIDGE_READ_API_KEY:-}
      TAGBRIDGE_ROOT_PATH: ${TAGBRIDGE_ROOT_PATH:-}
      TAGBRIDGE_TRUSTED_PROXIES: ${TAGBRIDGE_TRUSTED_PROXIES:-}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - data:/data
      - cache:/cache
    init: true
    restart: unless-stopped
    stop_grace_period: 1m

volumes:
  data:
  cache:
