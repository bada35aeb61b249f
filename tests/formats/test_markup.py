import json
from urllib.parse import quote_plus

import pytest

from geodb.formats.values.markup import plain_text
from tests.formats.reading import read

HTML = '<a href="http://x.org/?a&amp;b" rel="nofollow">Caf&eacute;</a><br />&quot;<b>L</b>yon&#34;'
PLAIN = 'Café "Lyon"'


@pytest.mark.parametrize("text", ["I <3 NY > LA", "<Lyon>", "<a day out>", "B&B; ?a&copy=1", "a<b"])
def test_what_only_looks_like_markup_stays(text):
    assert plain_text(text) == text


def test_entities_are_decoded_once():
    assert plain_text("&lt;b&gt; &amp;amp; &#0;") == "<b> &amp; \ufffd"


def yfcc():
    text = quote_plus(HTML)
    cells = ["1", "1@N00", *[""] * 4, text, text, *[""] * 5, "http://x.org/1", *[""] * 9]
    return "\t".join(cells)


def api():
    photo = {"id": "1", "secret": "s", "title": HTML, "description": {"_content": HTML}}
    return json.dumps({"photos": {"photo": [photo]}})


def export():
    return json.dumps({"id": "1", "name": HTML, "description": HTML, "photopage": "http://x.org/1"})


@pytest.mark.parametrize("source", [yfcc, api, export])
def test_flickr_text_is_stored_plain(save, source):
    assert read(save(source()))[0].select("title", "caption").rows() == [(PLAIN, PLAIN)]


def test_other_sources_keep_their_text(save):
    assert read(save(json.dumps({"id": 1, "title": HTML})))[0]["title"].item() == HTML
