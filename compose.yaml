# An office on one machine. docs/teams.md lists what goes into .env.
x-image: &image
  build: .
  restart: unless-stopped

services:
  app:
    <<: *image
    env_file: .env
    environment:
      RAG_CHAT_DATABASE: postgresql://rag_chat@database/rag_chat
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
      RAG_CHAT_DASK: tcp://scheduler:8786
    ports: ["127.0.0.1:8501:8501"] # for the proxy that adds HTTPS
    volumes: ["home:/data", "models:/models"]
    depends_on:
      database: { condition: service_healthy }
      scheduler: { condition: service_started }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8501/health')"]
      start_period: 1m

  database:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    command: [postgres, -c, shared_buffers=1GB, -c, maintenance_work_mem=1GB, -c, log_error_verbosity=terse]
    shm_size: 2gb # a parallel index build works in shared memory
    environment:
      POSTGRES_USER: rag_chat
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, rag_chat]
      interval: 5s

  # Whoever reaches a Dask scheduler can run code on its workers, so it has no published port.
  scheduler:
    <<: *image
    command: [dask, scheduler, --no-dashboard]

  worker:
    <<: *image
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "2", --no-dashboard]
    volumes: ["models:/models"]

volumes:
  database:
  home:
  models:
