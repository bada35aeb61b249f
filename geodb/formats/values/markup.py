"""Flickr's titles and descriptions are HTML, whose markup would otherwise become terms."""

import html
import re

import polars as pl

# Only HTML's own tags, for people also write "<3" and "<Lyon>".
_INLINE = "a|b|big|cite|code|del|em|font|i|ins|s|small|span|strike|strong|sub|sup|u"
_BREAKING = "blockquote|br|center|div|h[1-6]|hr|iframe|img|li|ol|p|table|td|tr|ul"
_TAG = re.compile(rf"</?(?:{_INLINE}|({_BREAKING}))(?:\s[^<>=]*=[^<>]*)?\s*/?>", re.IGNORECASE)
# With the semicolon, or a link's "&copy=1" would become "©=1".
_ENTITY = re.compile(r"&#?\w{1,32};")


def plain_text(markup: str) -> str:
    text = _TAG.sub(lambda tag: " " if tag[1] else "", markup)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def plain_column(markup: pl.Series) -> pl.Series:
    marked = markup.str.contains(f"<|{_ENTITY.pattern}").arg_true()
    if marked.is_empty():
        return markup
    return markup.scatter(marked, pl.Series(map(plain_text, markup.gather(marked).to_list())))
