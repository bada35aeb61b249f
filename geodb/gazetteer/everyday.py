"""Names of towns that are far more often ordinary words in tags and titles.

Such a name is evidence only when something else agrees. The list is model-written. Word
frequencies weigh every other name, but they cannot tell a common word from a famous city.
"""

WORDS = """
africa afrika afrique airport alliance alpen alps altstadt america amerika amerique antique apex
apotheke arch archive area arena art asia asie asien autumn baby bad bank bar bath bay beach beacon
bear bell bend best bird black blue boat bonita boom bow brick bridge bush butterfly cafe camp
canal canon canyon capital castle cat cathedral center central centre centro chapel christmas
church city clay cliff cloud coast coin college commerce corner corona cottage country creek
crystal dale date dawn day deal desert dog dome downtown drama duomo eagle earth east eden energy
enterprise essen europa europe fair fall family farm federal field fire fleet flora flower fog
football forest fort fountain friend friendship garden gare gate gay globe gold golden grave green
grove hall happy harbor harbour harmony hill holiday home hope horn hotel house humble hurricane
ice imperial independence industry isla island jam jardim jardin jupiter justice king lac lago lake
lakes land landscape lens liberal liberty light lion love luck manage manga marina marine market
media metro mine mission mobile model monster monument moon moss most mountain museum music nature
new nice night nikon nokia normal north ocean oceania ode officer old olympic olympus opportunity
orange orient outlook palace panorama paradise park party peace pearl people piazza plage playa
plaza police pool pop port portrait price progress prospect rain rainbow reading red republic
reserve reservoir rest retreat rich ridge river road rock rosa rose roses royal rugby ruins sale
salon salt sand sandy save sea security shop silver ski sky snow sony south split spring square
star station statue stone strand street summer summit sun sunny sunrise sunset superior surf
surprise swords tank temple terrace time tour tours tower town train travel tree trip union unity
university urban valley victory view villa village vista wall water wedding welcome west white wind
window winter wood woods world young zoo zug
""".split()  # noqa: SIM905
