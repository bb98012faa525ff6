name: patternwell

x-environment: &environment
  PATTERNWELL_REDIS_URL: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD to a secret of letters and digits}@redis:6379/0
  # Without these, the blob store is the volume `data`. With them, the volume holds only copies.
  PATTERNWELL_STORE_URL:
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_REGION:
  AWS_ENDPOINT_URL:

x-patternwell: &patternwell
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  networks: [default, private]
  depends_on:
    redis:
      condition: service_healthy

services:
  api:
    <<: *patternwell
    command: ["api"]
    environment:
      <<: *environment
      PATTERNWELL_API_KEYS: ${PATTERNWELL_API_KEYS:?set PATTERNWELL_API_KEYS to one or more secret keys}
      PATTERNWELL_READ_ONLY_API_KEYS:
      PATTERNWELL_CORS_ORIGINS:
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - data:/data
    mem_limit: 1g
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 20s

  # docker compose up --scale worker=N
  worker:
    <<: *patternwell
    command: ["worker", "--workers", "1"]
    environment:
      <<: *environment
      PATTERNWELL_JOB_MEMORY_MB: "2048"
    volumes:
      - data:/data
      - kernels:/cache
    # Two runners (one for any job, one for short ones), each with its job's memory and 600 MB of its own.
    mem_limit: 5500m
    healthcheck:
      test: ["CMD", "python", "-P", "-m", "workers.probe"]
      interval: 15s
      start_period: 10m

  redis:
    image: redis:7.4-alpine
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?set REDIS_PASSWORD to a secret of letters and digits}
      - --appendonly
      - "yes"
      - --maxmemory
      - 768mb
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    restart: unless-stopped
    networks: [private]
    volumes:
      - redis:/data
    mem_limit: 1g
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s

networks:
  private:
    internal: true

volumes:
  data:
  kernels:
  redis:
