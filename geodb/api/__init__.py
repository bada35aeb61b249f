"""The Python API. `geodb` exports its functions.

Each takes `db`: a URL, or None for GEODB_URL and else the embedded server. Python runs in the
client, so all of it works on a server without PL/Python. Messages go to the logger "geodb".
"""
