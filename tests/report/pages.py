"""Reading a report back, as a browser would."""

import re
from html.parser import HTMLParser
from xml.etree import ElementTree


class Report(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.html = path.read_text(encoding="utf-8")
        self.tags, self.links, self.rows, self._texts, self._in_cell = [], [], [], [], False
        self.feed(self.html)
        self.text = " ".join(self._texts)
        # Each figure must also be well-formed XML, or it could not be saved as an SVG file.
        drawings = map(ElementTree.fromstring, re.findall(r"<svg.*?</svg>", self.html, re.DOTALL))
        self.figures = [[text.text for text in svg.iterfind(".//{*}text")] for svg in drawings]

    def row(self, first):
        return next(row[1:] for row in self.rows if row[0] == first)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href", "xlink:href")]
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self._texts.append(data)
        if self._in_cell:
            self.rows[-1][-1] += data
