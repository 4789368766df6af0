"""The report as text, for tests that need no browser."""

import re
from html import unescape


def words(markup):
    return " ".join(unescape(re.sub(r"<[^>]*>", "", markup)).split())


class Page:
    def __init__(self, project, now):
        project.run(f"report --now {now}")
        self.html = (project.folder / "report.html").read_text(encoding="utf-8")
        self.headline = words(self._first(r"<h1.*?</h1>"))

    def notices(self, table):
        """What the top of the page says of a table, by label."""
        lines = map(words, re.findall(r"<p>.*?</p>", self._first(f'<li data-table="{table}">.*?</li>'), re.S))
        return dict(line.split(": ", 1) for line in lines)

    def badge(self, table):
        return words(self._first(f'<li data-table="{table}">.*?</span>'))

    def section(self, table, name):
        detail = self._first(f'<div id="{table}".*?Back to the top')
        return re.search(f'<section class="{name}">.*?</section>', detail, re.S)[0]

    def rows(self, table, name):
        lines = re.findall(r"<tr>.*?</tr>", self.section(table, name), re.S)[1:]
        return [[words(cell) for cell in re.findall(r"<td.*?</td>", line, re.S)] for line in lines]

    def _first(self, pattern):
        return re.search(pattern, self.html, re.S)[0]
