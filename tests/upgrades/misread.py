"""Files that 89f974a read wrongly. The owners `accepted` and `edited` then get a point by hand."""

import json

_TITLES = [title.encode().decode("latin-1") for title in ("Zürich im Regen", "Москва")]
_PROTOCOL = "Estimated from tags and text by geodb"

FILES = {
    "decimals.csv": """id,owner,title
1987.0,accepted,Harbour at dawn
1987,ann,Market square
2001.0,ann,Untitled
2002.0,accepted,Untitled
""",
    "specimens.csv": """catalogNumber,occurrenceID,recordedBy,title
1,2,accepted,Oak in winter
2,1,ann,Birch by the lake
3,urn:c,ann,Fern
3,urn:d,ann,Moss on a stone
""",
    "hemispheres.csv": """id,owner,title,GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef
a,ann,Santiago,33.45,S,70.66,W
b,edited,Lima,12.05,S,77.04,W
c,edited,Nowhere,,,,
d,accepted,Quito,0.22,S,78.51,W
""",
    "unnamed.csv": """owner,title,tags,GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef
ann,Plaza,chile,33.45,S,70.66,W
ann,Plaza,chile,36.83,S,73.05,W
accepted,'-Bergen,norway,,,,
ann,Main street,\"\"\"Paris, Texas\"\",usa\",,,,
ann,Same as ever,oslo,59.9,N,10.7,E
""",
    "aggregated.csv": f"""catalogNumber,owner,title,decimalLatitude,decimalLongitude,georeferenceProtocol
a,ann,Bergen harbour,60.39,5.32,"{_PROTOCOL}, method tree, model 1"
b,ann,Oslo fjord,59.9,10.7,GPS
c,edited,Tromso,69.6,18.9,"{_PROTOCOL}, method tree, model 1"
""",
    "instagram_posts_1.json": json.dumps(
        [
            {"title": title, "creation_timestamp": 1600000000 + n, "media": [{"uri": f"{n}.jpg"}]}
            for n, title in enumerate(_TITLES)
        ]
    ),
}


def write(folder):
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
