FROM postgres:15-bookworm

COPY docker/packages /tmp/packages
RUN apt-get update \
    && xargs -a /tmp/packages apt-get install -y --no-install-recommends \
    && rm -rf /var/lib/apt/lists/*

RUN --mount=target=/src /src/docker/install.sh /opt/geodb
COPY docker/setup.sql /docker-entrypoint-initdb.d/geodb.sql

# Compiled kernels live on the volume, beside the data, so that a new container reuses them.
ENV PYTHONPATH=/opt/geodb/packages \
    PATH=$PATH:/opt/geodb/bin \
    OPENBLAS_NUM_THREADS=1 \
    NUMBA_CACHE_DIR=/var/lib/postgresql/data/geodb_cache/kernels \
    POSTGRES_DB=geodb

# Only the finished server listens on TCP; the one that runs setup.sql does not.
HEALTHCHECK --interval=10s --start-period=10m CMD ["pg_isready", "--quiet", "--host=127.0.0.1"]
