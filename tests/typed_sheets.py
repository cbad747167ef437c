"""Small sheets, as text and as workbooks, and what a catalog makes of them."""

import openpyxl

FILES = ["007.jpg", "3012.50/a.png", "poço 1/lâmina 2.png", "-x.png"]

PLAIN = "path,label,depth\n007.jpg,A,1.5\n3012.50,B,2.5\n"


def workbook(*rows, **formats):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, number_format in formats.items():
        book.active[cell].number_format = number_format
    return book


def told(catalog):
    return [(s.name, s.label, dict(s.facts), s.problem) for s in catalog.specimens]


SAME = {
    "a setting named like a column": "Path:,D:\\scans\nLogged by,AB\n\n" + PLAIN,
    "totals": PLAIN + "Total,2,4.0\n,,2\n",
    "footnotes": PLAIN + "* from core,see report\nLogged on 3 May by AB\n\x1a",
    "a subheading": PLAIN.replace("\n3012", "\nCore two\n3012"),
    "zeros dropped": PLAIN.replace("007.jpg", "7").replace("3012.50", '"3012,5"'),
    "kept as text": PLAIN.replace("007.jpg", "'007").replace("3012.50", '="3012.50"'),
    "padding": PLAIN.replace(",A,", ",A\0\0,").replace(",B,", ",\u00a0B\u200e,"),
    "a line break in a header": PLAIN.replace("label", '"Label\n"'),
    "an index": ",path,label,depth\n0,007.jpg,A,1.5\n1,3012.50,B,2.5\n",
    "units": PLAIN.replace("depth\n", "depth\n,,m\n"),
    "units under a path": PLAIN.replace("depth\n", "depth\n(file),(Dunham),[mMD]\n"),
    "units beside words": PLAIN.replace("depth\n", "depth\nfile name,class,ft\n"),
    "units repeated": PLAIN.replace("\n", "\n(file),,m\n"),
}
