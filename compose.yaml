# One API node, two workers, Postgres for the service and for apps, and an S3 server. See docs/operations.md.
x-node: &node
  build: .
  environment:
    STAGEWRIGHT_DATABASE_URL: postgres://stagewright:${POSTGRES_PASSWORD:?Set it, in letters and digits}@postgres/stagewright
    STAGEWRIGHT_APPS_DATABASE_URL: postgres://postgres:${APPS_POSTGRES_PASSWORD:?Set it, in letters and digits}@apps/postgres
    STAGEWRIGHT_S3_ENDPOINT: http://s3:8333
    STAGEWRIGHT_S3_BUCKET: stagewright
    STAGEWRIGHT_S3_ACCESS_KEY_ID: stagewright
    STAGEWRIGHT_S3_SECRET_ACCESS_KEY: ${S3_SECRET:?Set it to a long random value}
    STAGEWRIGHT_NODE_PORT: "8789"
    # Taken from your shell or from .env. An empty one counts as unset.
    STAGEWRIGHT_API_TOKEN: ${STAGEWRIGHT_API_TOKEN:-}
    STAGEWRIGHT_PUBLIC_URL: ${STAGEWRIGHT_PUBLIC_URL:-}
    STAGEWRIGHT_PREVIEW_URL: ${STAGEWRIGHT_PREVIEW_URL:-}
    STAGEWRIGHT_ALLOWED_ORIGINS: ${STAGEWRIGHT_ALLOWED_ORIGINS:-}
    STAGEWRIGHT_CONCURRENCY: ${STAGEWRIGHT_CONCURRENCY:-}
    STAGEWRIGHT_MAX_DATABASES: ${STAGEWRIGHT_MAX_DATABASES:-}
    STAGEWRIGHT_LOG: ${STAGEWRIGHT_LOG:-}
    STAGEWRIGHT_MODEL: ${STAGEWRIGHT_MODEL:-}
    ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
    ANTHROPIC_BASE_URL: ${ANTHROPIC_BASE_URL:-}
    OPENAI_API_KEY: ${OPENAI_API_KEY:-}
    OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
    OPENROUTER_API_KEY: ${OPENROUTER_API_KEY:-}
    STAGEWRIGHT_OPENROUTER_URL: ${STAGEWRIGHT_OPENROUTER_URL:-}
    OLLAMA_API_KEY: ${OLLAMA_API_KEY:-}
    STAGEWRIGHT_OLLAMA_URL: ${STAGEWRIGHT_OLLAMA_URL:-}
    STAGEWRIGHT_COMPATIBLE_URL: ${STAGEWRIGHT_COMPATIBLE_URL:-}
    STAGEWRIGHT_COMPATIBLE_KEY: ${STAGEWRIGHT_COMPATIBLE_KEY:-}
    SUPABASE_OAUTH_CLIENT_ID: ${SUPABASE_OAUTH_CLIENT_ID:-}
    SUPABASE_OAUTH_CLIENT_SECRET: ${SUPABASE_OAUTH_CLIENT_SECRET:-}
    STAGEWRIGHT_SUPABASE_API_URL: ${STAGEWRIGHT_SUPABASE_API_URL:-}
    STAGEWRIGHT_SMTP_URL: ${STAGEWRIGHT_SMTP_URL:-}
    STAGEWRIGHT_MAIL_FROM: ${STAGEWRIGHT_MAIL_FROM:-}
    STAGEWRIGHT_TRUSTED_PROXIES: ${STAGEWRIGHT_TRUSTED_PROXIES:-}
    PEXELS_API_KEY: ${PEXELS_API_KEY:-}
    STAGEWRIGHT_PEXELS_URL: ${STAGEWRIGHT_PEXELS_URL:-}
    GEMINI_API_KEY: ${GEMINI_API_KEY:-}
    STAGEWRIGHT_GEMINI_URL: ${STAGEWRIGHT_GEMINI_URL:-}
    STAGEWRIGHT_IMAGE_MODEL: ${STAGEWRIGHT_IMAGE_MODEL:-}
    BRAVE_API_KEY: ${BRAVE_API_KEY:-}
    STAGEWRIGHT_SEARCH_URL: ${STAGEWRIGHT_SEARCH_URL:-}
    STAGEWRIGHT_GOOGLE_SIGN_IN_URL: ${STAGEWRIGHT_GOOGLE_SIGN_IN_URL:-}
    STAGEWRIGHT_GITHUB_SIGN_IN_URL: ${STAGEWRIGHT_GITHUB_SIGN_IN_URL:-}
    STAGEWRIGHT_EDGE_URL: ${STAGEWRIGHT_EDGE_URL:-}
    STAGEWRIGHT_EDGE_TOKEN: ${STAGEWRIGHT_EDGE_TOKEN:-}
  # bubblewrap and Chromium make namespaces of their own, which Docker forbids by default.
  # An Ubuntu 24.04 host also needs the AppArmor profile in docs/sandbox.md.
  security_opt:
    - seccomp=unconfined
    - apparmor=unconfined
    - systempaths=unconfined
  # Longer than STAGEWRIGHT_DRAIN_SECONDS.
  stop_grace_period: 45s
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy
    apps:
      condition: service_healthy
    bucket:
      condition: service_completed_successfully

services:
  serve:
    <<: *node
    command: serve
    ports:
      - 127.0.0.1:8787:8787
      - 127.0.0.1:8788:8788

  worker:
    <<: *node
    command: worker
    deploy:
      replicas: 2

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: stagewright
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username stagewright
      interval: 2s
      retries: 30
    restart: unless-stopped

  # It runs SQL that agents wrote, so it is a server apart. This is Postgres's own image, with pgvector added.
  apps:
    image: pgvector/pgvector:pg17
    command: postgres -c max_connections=500
    environment:
      POSTGRES_PASSWORD: ${APPS_POSTGRES_PASSWORD}
    volumes:
      - apps:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username postgres
      interval: 2s
      retries: 30
    restart: unless-stopped

  s3:
    image: chrislusf/seaweedfs:4.18
    command: mini -dir=/data -ip=s3 -admin.ui=false -webdav=false
    environment:
      AWS_ACCESS_KEY_ID: stagewright
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET}
    volumes:
      - s3:/data
    restart: unless-stopped

  bucket:
    image: chrislusf/seaweedfs:4.18
    entrypoint:
      - sh
      - -c
      - |
        until echo s3.bucket.list | weed shell -master=s3:9333 | grep -q stagewright; do
          echo s3.bucket.create -name stagewright | weed shell -master=s3:9333
          sleep 1
        done
    depends_on:
      - s3

volumes:
  postgres:
  apps:
  s3:
