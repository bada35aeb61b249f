#!/usr/bin/env bash
# Usage: install.sh FOLDER [OPTION OF geodb db install]...
# Puts geodb in FOLDER for Debian's PL/Python, and gives the server the extension's files.
set -euo pipefail
folder=$1
shift

/usr/bin/python3 -m venv "$folder"
"$folder/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check "$(dirname "$0")/.."
ln -s "$folder"/lib/python3.*/site-packages "$folder/packages"
"$folder/bin/geodb" db install --pg-config /usr/lib/postgresql/15/bin/pg_config "$@" >/dev/null

# The server must be able to import it with nothing but this path.
cd /
PYTHONPATH=$folder/packages /usr/bin/python3 -B -c 'import geodb.store.server.extension, numba, scipy'
