name: geodb

services:
  db:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      POSTGRES_PASSWORD: ${GEODB_PASSWORD:?Set GEODB_PASSWORD to a password of your own}
    ports:
      - "127.0.0.1:${GEODB_PORT:-5432}:5432"
    volumes:
      - data:/var/lib/postgresql/data
    # A parallel query needs more shared memory than a container's default.
    shm_size: 1gb
    restart: unless-stopped

volumes:
  data:
