"""xlsx files written part by part, for shapes that a spreadsheet library will not save."""

import io
import zipfile

_MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PACKAGE = 'xmlns="http://schemas.openxmlformats.org/package/2006/relationships"'


def text_cell(name, text):
    return f'<c r="{name}" t="inlineStr"><is><t>{text}</t></is></c>'


def row(number, *texts):
    cells = (text_cell(f"{'ABCDEFGH'[n]}{number}", text) for n, text in enumerate(texts))
    return f'<row r="{number}">{"".join(cells)}</row>'


TABLE = row(1, "user", "region") + row(2, "ann", "EU")


def parts(*sheets, shared=(), after=""):
    """Each sheet is the XML of its rows, and declares the size A1:B2 whatever they are."""
    numbers = range(1, len(sheets) + 1)
    listed = "".join(f'<sheet name="S{n}" sheetId="{n}" r:id="r{n}"/>' for n in numbers)
    links = "".join(
        f'<Relationship Id="r{n}" Type="{_LINKS}/worksheet" Target="worksheets/s{n}.xml"/>'
        for n in numbers
    )
    texts = "".join(f"<si><t>{text}</t></si>" for text in shared)
    return {
        "_rels/.rels": f'<Relationships {_PACKAGE}><Relationship Id="r" '
        f'Type="{_LINKS}/officeDocument" Target="xl/workbook.xml"/></Relationships>',
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_LINKS}"><sheets>{listed}</sheets>'
        "</workbook>",
        "xl/_rels/workbook.xml.rels": f"<Relationships {_PACKAGE}>{links}</Relationships>",
        "xl/sharedStrings.xml": f"<sst {_MAIN}>{texts}</sst>",
        "xl/styles.xml": f'<styleSheet {_MAIN}><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/>'
        '<xf numFmtId="2"/><xf numFmtId="46"/></cellXfs></styleSheet>',
    } | {
        f"xl/worksheets/s{n}.xml": f'<worksheet {_MAIN}><dimension ref="A1:B2"/>'
        f"<sheetData>{rows}</sheetData>{after}</worksheet>"
        for n, rows in enumerate(sheets, 1)
    }


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def workbook(*sheets, **more):
    return zipped(parts(*sheets, **more))


def stray(name):
    return f"<row>{text_cell(name, 'x')}</row>"


def repeating(size, times):
    """A workbook whose every row shares one text."""
    rows = "".join(f'<row><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(3, times + 3))
    return workbook(TABLE + rows, shared=["x" * size])
