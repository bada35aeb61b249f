import csv
import json
import shutil
import threading
from http.client import HTTPConnection

import psycopg
import pytest
from playwright.sync_api import expect, sync_playwright

from geodb.errors import InputError, NotReadyError
from geodb.web.server import MapServer
from tests.helpers import connect, rows

MARKUP = "<script>document.title = 1</script><img src=x>"


@pytest.fixture(scope="module")
def server(plain_url):
    with MapServer(plain_url) as served:
        threading.Thread(target=served.serve_forever, daemon=True).start()
        yield served
        served.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(server, browser):
    """Fails the test if the page logs an error, or asks any other host for anything."""
    opened, faults = browser.new_page(), []
    expect.set_options(timeout=30_000)
    opened.on("pageerror", faults.append)
    opened.on("console", lambda said: said.type == "error" and faults.append(said.text))
    opened.on("request", lambda r: f":{server.server_port}/" in r.url or faults.append(r.url))
    opened.goto(server.url)
    opened.wait_for_selector("body[data-ready]")
    yield opened
    opened.close()
    assert faults == []


def ask(server, path, body="{}", method="POST", **headers):
    connection = HTTPConnection("127.0.0.1", server.server_port)
    connection.request(method, path, body, {"Geodb-Key": server.key} | headers)
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def test_typing_tags_places_them(page):
    page.locator("#tags").press_sequentially("tokyo, qqqzzz")
    expect(page.locator("#estimate")).to_contain_text("Ignored: qqqzzz (unknown)")
    expect(page.locator("#estimate h3")).to_contain_text("Japan")
    expect(page.locator(".regions b")).to_have_text(["50%", "75%", "90%", "95%"])
    expect(page.locator(".terms tr")).to_contain_text(["tokyo"])
    expect(page.locator("#map")).to_contain_text("Tokyo")


def test_a_drawn_polygon_finds_what_sql_does(page, plain_url):
    page.fill("#place", "Manhattan")
    page.press("#place", "Enter")
    expect(page.locator("#hits button").first).to_be_visible()
    expect(page.locator("#map")).to_contain_text("Jersey City")
    page.click("#draw")
    for corner in [(650, 150), (1050, 150), (1000, 600), (600, 550)]:
        page.mouse.click(*corner)
    page.keyboard.press("Enter")
    page.click("text=Probability")
    with page.expect_request(
        lambda request: '"threshold":0.6' in (request.post_data or "")
    ) as sent:
        page.fill("#threshold", "0.6")
    sql = """SELECT ref FROM geodb.photos_in(ST_GeomFromGeoJSON(%s::text), 0.6, 'probability')
             WHERE photo_id IN (SELECT photo_id FROM geodb.estimate)"""
    with connect(plain_url) as db:
        wanted = [ref for (ref,) in rows(db, sql, json.dumps(sent.value.post_data_json["place"]))]
    assert len(wanted) > 20
    expect(page.locator("#count")).to_have_text(f"{len(wanted)} photos")
    with page.expect_download() as saved:
        page.click("#download")
    lines = saved.value.path().read_text(encoding="utf-8-sig").splitlines()
    assert sorted(row["ref"] for row in csv.DictReader(lines)) == sorted(wanted)
    page.locator("#hits button").first.click()
    expect(page.locator("#photo")).to_contain_text("Estimated within")


def test_markup_stays_text(page, plain_url):
    with connect(plain_url) as db:
        insert = """INSERT INTO geodb.photo (tags, title, url, geom)
                    VALUES (%s, %s, 'javascript:void(0)', ST_Point(90.4, 27.4, 4326))"""
        db.execute(insert, [[MARKUP], MARKUP])
    page.check("#known")
    page.fill("#place", "Bhutan")
    page.press("#place", "Enter")
    page.locator("#hits button", has_text=MARKUP).click()
    expect(page.locator("#photo .tag")).to_have_text([MARKUP])
    assert page.locator("#photo :is(script, img, a), #hits :is(script, img)").count() == 0
    assert page.title() == "geodb"


def test_only_the_page_itself_is_answered(server):
    assert server.server_address[0] == "127.0.0.1"
    assert ask(server, "/api/start")[0] == 200
    assert ask(server, "/api/start", Origin="https://other.example")[0] == 403
    assert ask(server, "/api/start", Host="other.example")[0] == 403
    assert ask(server, "/", None, "GET", Host="other.example")[0] == 403
    assert ask(server, "/api/start", **{"Geodb-Key": ""})[0] == 403
    assert ask(server, "/../server.py", None, "GET")[0] == 404


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"place": "Manhatan"}, "Did you mean 'Manhattan'"),
        ({"place": {"type": "Point", "coordinates": [0, 0]}}, "polygon"),
        ({"measure": "hope"}, "no measure"),
        ({"threshold": 2}, "threshold"),
        ({"threshold": "high"}, "cannot be read"),
    ],
)
def test_a_bad_search_says_why(server, change, message):
    search = {"place": "Queens", "measure": "belief", "threshold": 0.9, "estimated": True}
    status, answer = ask(server, "/api/find", json.dumps(search | change))
    assert status == 400
    assert message in answer["error"]


def test_the_pages_sessions_cannot_write(server):
    with connect(server.db) as db, pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
        db.execute("DELETE FROM geodb.photo")


def test_it_does_not_start_without_a_model_or_with_a_bad_base_map(empty_url):
    with pytest.raises(NotReadyError, match="no model"):
        MapServer(empty_url)
    with pytest.raises(InputError, match="no map tiles"):
        MapServer(empty_url, basemap="streets")
