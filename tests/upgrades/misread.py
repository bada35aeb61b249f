"""Files that 89f974a read wrongly. The owners `accepted` and `edited` then get a point by hand."""

import json
import zipfile

from tests.formats.media import make

_TITLES = [title.encode().decode("latin-1") for title in ("Zürich im Regen", "Москва")]
_PICTURES = [[{"uri": "0.jpg"}, {"uri": "2.jpg"}], [{"uri": "1.jpg"}]]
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
accepted,Fjord,norway,,,,
ann,Main street,\"\"\"Paris, Texas\"\",usa\",,,,
ann,Same as ever,oslo,59.9,N,10.7,E
""",
    "dated.csv": """owner,title,date
accepted,Pier,9999
ann,Quay,2020-02-13 17:05:09 Europe/Paris
ann,Dock,2019-05-01
""",
    "exported.csv": """photo_id,ref,owner,title,tags,radius_m,model,method
1,'-1,accepted,'-Bergen,'=x,,,
""",
    "reused.csv": "id,owner,title\n1,accepted,Москва\n2,ann,Тверь\n",
    "aggregated.csv": f"""\
catalogNumber,owner,title,decimalLatitude,decimalLongitude,georeferenceProtocol
a,ann,Bergen harbour,60.39,5.32,"{_PROTOCOL}, method tree, model 1"
b,ann,Oslo fjord,59.9,10.7,GPS
c,edited,Tromso,69.6,18.9,"{_PROTOCOL}, method tree, model 1"
""",
    "instagram_posts_1.json": json.dumps(
        [
            {"title": title, "creation_timestamp": 1600000000 + n, "media": _PICTURES[n]}
            for n, title in enumerate(_TITLES)
        ]
    ),
}

_XMLNS = "http://schemas.openxmlformats.org"
_SHEET = f'xmlns="{_XMLNS}/spreadsheetml/2006/main"'
_LINKS = f"{_XMLNS}/officeDocument/2006/relationships"


def _row(number, *values):
    cells = (
        f'<c r="{column}{number}" s="1"><v>{value}</v></c>'
        if isinstance(value, int)
        else f'<c r="{column}{number}" t="inlineStr"><is><t>{value}</t></is></c>'
        for column, value in zip("ABC", values, strict=True)
    )
    return f'<row r="{number}">{"".join(cells)}</row>'


def _link(kind, target):
    link = f'<Relationship Id="rId1" Type="{_LINKS}/{kind}" Target="{target}"/>'
    return f'<Relationships xmlns="{_XMLNS}/package/2006/relationships">{link}</Relationships>'


# Its dates are 1 May and 1 June 2020, counted from 1904.
_WORKBOOK = {
    "[Content_Types].xml": f"""<Types xmlns="{_XMLNS}/package/2006/content-types">
        <Override PartName="/xl/worksheets/sheet1.xml"
         ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"/>
        </Types>""",
    "_rels/.rels": _link("officeDocument", "xl/workbook.xml"),
    "xl/_rels/workbook.xml.rels": _link("worksheet", "worksheets/sheet1.xml"),
    "xl/workbook.xml": f"""<workbook {_SHEET} xmlns:r="{_LINKS}"><workbookPr date1904="1"/>
        <sheets><sheet name="photos" sheetId="1" r:id="rId1"/></sheets></workbook>""",
    "xl/styles.xml": f"""<styleSheet {_SHEET}>
        <cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>""",
    "xl/worksheets/sheet1.xml": f"""<worksheet {_SHEET}><sheetData>
        {_row(1, "owner", "title", "date")}{_row(2, "ann", "Untitled", 42490)}
        {_row(3, "accepted", "Untitled", 42521)}</sheetData></worksheet>""",
}


def write(folder):
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    (folder / "clips").mkdir()
    make(folder / "clips" / "v.mp4")
    make(folder / "clips" / "v.xmp", "-XMP-dc:Title=Ferry", "-XMP-dc:Creator=accepted")
    with zipfile.ZipFile(folder / "mac.xlsx", "w") as workbook:
        for name, text in _WORKBOOK.items():
            workbook.writestr(name, text)
