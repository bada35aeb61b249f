"""Belief queries, beside ST_Contains over the estimates' indexed points."""

from functools import partial
from pathlib import Path

from benchmarks.timing import report, seconds, state
from geodb.store.client import Client
from geodb.store.server import extension

REGIONS = {
    "Manhattan": "geodb.place('Manhattan')",
    "Italy": "geodb.place('Italy')",
    "a 500 m circle": "geodb.circle(ST_Point(-73.9855, 40.758), 500)",
}


def measure(client: Client) -> None:
    """The baseline reads only ids. geodb also returns refs and three measures."""
    client.query("SET max_parallel_workers_per_gather = 0")  # Workers only slow the baseline.
    _find(client, "geodb.place('Brooklyn')")
    baselines = {}
    for name, region in REGIONS.items():
        ewkb = client.query(f"SELECT encode({region}, 'hex') AS hex")[0]["hex"]
        contains = f"SELECT count(photo_id) FROM geodb.estimate WHERE ST_Contains('{ewkb}', geom)"
        baseline = baselines[name] = seconds(partial(client.query, contains), 7)
        for label, repeats in (("the first time", 1), ("again", 7)):
            took, note = _find(client, region, repeats=repeats)
            report(f"Belief ≥ 0.9 in {name}, {label}", took, baseline, note)
        for measure, threshold in (("plausibility", 0.5), ("probability", 0.1)):
            took, note = _find(client, region, measure, threshold, 3)
            report(f"{measure.title()} ≥ {threshold} in {name}", took, note=note)

    _row_by_row(client)

    with client.connection.transaction(force_rollback=True):
        client.query("ALTER EXTENSION geodb DROP FUNCTION geodb._document")  # The script drops it.
        client.connection.execute(extension.script(python=False))
        took, note = _find(client, REGIONS["Manhattan"], repeats=3)
        report("Belief ≥ 0.9 in Manhattan without PL/Python", took, baselines["Manhattan"], note)


def _row_by_row(client: Client) -> None:
    """Each case has a new connection, which knows nothing of the region yet."""
    queens = client.query("SELECT encode(geodb.place('Queens'), 'hex') AS hex")[0]["hex"]
    for label, order, region in (
        ("", "id", f"'{queens}'::geometry"),
        (", newest first", "id DESC", f"'{queens}'::geometry"),
        (", in random order", "hashint8(id)", f"'{queens}'::geometry"),
        (", `geodb.place` in a subquery", "id", "(SELECT geodb.place('Queens'))"),
        (", `geodb.place` called for each", "id", "geodb.place('Queens')"),
    ):
        photos = f"SELECT id FROM geodb.photo ORDER BY {order} LIMIT 100000"
        with Client(client.url) as new:
            sql = f"SELECT count(*) FROM ({photos}) p WHERE geodb.belief(id, {region}) > 0.9"
            report(f"`geodb.belief` of 100,000 photos{label}", seconds(partial(new.query, sql)))


def memory(url: str, connections: int = 20) -> None:
    """What each further connection adds once it has scored photos. Linux only."""
    clients = [Client(url) for _ in range(connections)]
    sizes = []
    for client in clients:
        client.query("SELECT geodb.locate(tags) FROM geodb.photo LIMIT 200")
        process = client.query("SELECT pg_backend_pid() AS pid")[0]["pid"]
        status = Path(f"/proc/{process}/status").read_text().split("RssAnon:")[1]
        sizes.append(int(status.split()[0]) / 1024)
    model = clients[0].query("SELECT pg_total_relation_size('geodb.term') AS bytes")[0]["bytes"]
    figure = f"{max(sizes):.0f} MB, with {model / 2**20:,.0f} MB of term statistics"
    state(f"Private memory of each of {connections} scoring connections", figure)
    for client in clients:
        client.connection.close()


def _find(
    client: Client, region: str, measure: str = "belief", threshold: float = 0.9, repeats: int = 1
) -> tuple[float, str]:
    sql, found = f"SELECT count(ref) FROM geodb.photos_in({region}, {threshold}, '{measure}')", []
    took = seconds(lambda: found.append(client.query(sql)[0]["count"]), repeats)
    return took, f"{found[0]:,} photos"
