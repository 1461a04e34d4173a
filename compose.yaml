# Two replicas on ports 8787 and 8788, which share their reasoning through Valkey.
x-proxy: &proxy
  build: .
  restart: unless-stopped
  depends_on: [valkey]
  stop_grace_period: 10m # open streams end first
  environment:
    DEEPSEEK_API_KEY: ${DEEPSEEK_API_KEY:-} # without it, each client sends its own
    SEEKMEND_ACCESS_TOKEN: ${SEEKMEND_ACCESS_TOKEN:?set it to a random string of 8 characters or more}
    SEEKMEND_STATE: redis://valkey:6379

services:
  one:
    <<: *proxy
    ports: ["127.0.0.1:8787:8787"]
  two:
    <<: *proxy
    ports: ["127.0.0.1:8788:8787"]
  valkey:
    image: valkey/valkey:8
    command: valkey-server --appendonly yes --maxmemory 1gb --maxmemory-policy volatile-lru
    restart: unless-stopped
    volumes: ["reasoning:/data"]

volumes:
  reasoning:
