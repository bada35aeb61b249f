"""Words that say nothing about a place. Only whole terms are dropped, so `lasvegas` stays."""

_ENGLISH = """a about after all an and are as at be before but by for from had has have he her his i
    in into is it its me my no not of off on or our out over she so some than that the their them
    then there these they this to too under up very was we were what when where which who with
    you your"""
_FRENCH = "au aux avec ce dans de des du en et la le les mon ou par pour que qui sur un une"
_GERMAN = "am auf aus bei das dem den der die ein eine für im ist mit nach und vom von zu zum zur"
_SPANISH_AND_ITALIAN = "al con da del della di e el gli il las lo los nel para per por una y"

STOP_WORDS = f"{_ENGLISH} {_FRENCH} {_GERMAN} {_SPANISH_AND_ITALIAN}".split()

_EQUIPMENT = """canon nikon sony pentax olympus panasonic lumix leica fuji fujifilm kodak ilford
    sigma tamron nikkor zeiss eos powershot coolpix cybershot iphone cameraphone camera lens
    dslr slr tripod polaroid holga lomo"""
_CRAFT = """photo photos photograph photography photographer foto fotos picture pictures pic image
    img dsc dscn dscf jpg jpeg raw hdr bw blackandwhite blackwhite monochrome sepia macro bokeh dof
    closeup longexposure exposure wideangle fisheye telephoto analog digital film scan photoshop
    lightroom instagram instagramapp iphoneography squareformat flickr geotagged"""
_FOCAL_LENGTHS = (10, 14, 16, 17, 18, 20, 24, 28, 35, 40, 50, 55, 70, 85, 100, 105, 135, 200, 300)

PHOTO_WORDS = [*f"{_EQUIPMENT} {_CRAFT}".split(), *(f"{length}mm" for length in _FOCAL_LENGTHS)]
