name: patternwell

x-patternwell: &patternwell
  build: .
  init: true
  restart: unless-stopped
  depends_on:
    redis:
      condition: service_healthy

services:
  api:
    <<: *patternwell
    command: ["api"]
    environment:
      PATTERNWELL_API_KEYS: ${PATTERNWELL_API_KEYS:?set PATTERNWELL_API_KEYS to one or more secret keys}
      PATTERNWELL_REDIS_URL: redis://redis:6379/0
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - data:/data
    mem_limit: 512m
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 20s

  worker:
    <<: *patternwell
    command: ["worker", "--workers", "2"]
    environment:
      PATTERNWELL_REDIS_URL: redis://redis:6379/0
      PATTERNWELL_JOB_MEMORY_MB: "2048"
    volumes:
      - data:/data
      - kernels:/cache
    # Three runners (two for any job, one for short ones), each with its job's memory and 600 MB of its own.
    mem_limit: 8g
    healthcheck:
      test: ["CMD", "python", "-P", "-m", "workers.probe"]
      interval: 15s
      start_period: 10m

  redis:
    image: redis:7.4-alpine
    command: ["redis-server", "--appendonly", "yes", "--maxmemory", "768mb", "--maxmemory-policy", "noeviction"]
    restart: unless-stopped
    volumes:
      - redis:/data
    mem_limit: 1g
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 5s

volumes:
  data:
  kernels:
  redis:
