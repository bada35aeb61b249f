"""Belief queries, beside ST_Contains over the estimates' indexed points."""

from pathlib import Path

from benchmarks.timing import report, seconds, state
from geodb.store import extension
from geodb.store.client import Client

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
        baseline = baselines[name] = seconds(lambda sql=contains: client.query(sql), 7)  # type: ignore[misc]
        for label, repeats in (("the first time", 1), ("again", 7)):
            took, note = _find(client, region, repeats=repeats)
            report(f"Belief ≥ 0.9 in {name}, {label}", took, baseline, note)
        for measure, threshold in (("plausibility", 0.5), ("probability", 0.1)):
            took, note = _find(client, region, measure, threshold, 3)
            report(f"{measure.title()} ≥ {threshold} in {name}", took, note=note)

    each = """SELECT count(*) FROM (SELECT id FROM geodb.photo WHERE geom IS NULL LIMIT 100000) p
               WHERE geodb.belief(id, {}) > 0.9"""
    queens = client.query("SELECT encode(geodb.place('Queens'), 'hex') AS hex")[0]["hex"]
    for label, region in (
        ("a constant", f"'{queens}'::geometry"),
        ("a subquery", "(SELECT geodb.place('Bronx'))"),
        ("looked up for each row", REGIONS["Manhattan"]),
    ):
        took = seconds(lambda region=region: client.query(each.format(region)))  # type: ignore[misc]
        report(f"`geodb.belief` of 100,000 photos, the region {label}", took)

    with client.connection.transaction(force_rollback=True):
        client.connection.execute(extension.script(python=False))
        took, note = _find(client, REGIONS["Manhattan"], repeats=3)
        report("Belief ≥ 0.9 in Manhattan without PL/Python", took, baselines["Manhattan"], note)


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
