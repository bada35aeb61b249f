"""Catalogues write "Paris, TX". Two letters say nothing alone, so they are spelt out there."""

import re

# Delaware, Indiana and Colorado are left out: after a town, those are as often countries' codes.
_STATES = dict(
    pair.split("=")
    for pair in """
    AL=Alabama AK=Alaska AZ=Arizona AR=Arkansas CA=California CT=Connecticut FL=Florida GA=Georgia
    HI=Hawaii ID=Idaho IL=Illinois IA=Iowa KS=Kansas KY=Kentucky LA=Louisiana ME=Maine MD=Maryland
    MA=Massachusetts MI=Michigan MN=Minnesota MS=Mississippi MO=Missouri MT=Montana NE=Nebraska
    NV=Nevada NH=New_Hampshire NJ=New_Jersey NM=New_Mexico NY=New_York NC=North_Carolina
    ND=North_Dakota OH=Ohio OK=Oklahoma OR=Oregon PA=Pennsylvania RI=Rhode_Island SC=South_Carolina
    SD=South_Dakota TN=Tennessee TX=Texas UT=Utah VT=Vermont VA=Virginia WA=Washington
    WV=West_Virginia WI=Wisconsin WY=Wyoming AB=Alberta BC=British_Columbia MB=Manitoba
    NB=New_Brunswick NS=Nova_Scotia ON=Ontario QC=Quebec SK=Saskatchewan
    """.split()  # noqa: SIM905
)
_AFTER_A_TOWN = re.compile(rf"(?<=[^\W\dA-Z]), ?({'|'.join(_STATES)})\b(?! ?[^\W\d])")


def spell_out(text: str) -> str:
    return _AFTER_A_TOWN.sub(lambda found: ", " + _STATES[found[1]], text)
