"""What a browser would make of a page."""

from html.parser import HTMLParser


class Page(HTMLParser):
    """A page's tags, the addresses that it would load, and its text."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self._texts = [], [], []
        self.feed(html)
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        links = (value for name, value in attrs if name.endswith(("src", "href")))
        self.addresses += [link for link in links if not link.startswith(("#", "data:"))]

    def handle_data(self, data):
        self._texts.append(data)
