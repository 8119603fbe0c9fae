"""The grounds for one case, as text and as a page."""

from afinn_features.files import StrPath, write_text
from afinn_torch.pages import render
from afinn_torch.rules.explanation import text
from afinn_torch.rules.explanation.account import Account
from afinn_torch.rules.explanation.chart import BandChart
from afinn_torch.rules.explanation.waterfall import Waterfall
from afinn_torch.rules.numerals import percent


class Explanation(Account):
    """Why the rules gave one case its answer. `print` it, show it in a notebook, or call `to_html`."""

    def to_html(self, path: StrPath | None = None) -> str:
        """A self-contained page, also written to `path` if one is given."""
        page = self._page(fragment=False)
        if path is not None:
            write_text(path, page)
        return page

    def _repr_html_(self) -> str:
        return self._page(fragment=True)

    def _page(self, fragment: bool) -> str:
        helpers = {"words": text, "percent": percent, "BandChart": BandChart, "Waterfall": Waterfall}
        return render("explanation.html", explanation=self, fragment=fragment, **helpers)

    def __str__(self) -> str:
        return text.as_text(self)

    def __repr__(self) -> str:
        return f"<Explanation of case {self.case}: {self.answer}>"
