"""The result that users get."""

from afinn_features.files import StrPath, write_text
from afinn_torch.screening.page import render_case
from afinn_torch.screening.result import ScreeningRecord


class Screening(ScreeningRecord):
    """One photo's result. `print` it, show it in a notebook, or call `to_html`."""

    def to_html(self, path: StrPath | None = None) -> str:
        """A self-contained page, also written to `path` if one is given."""
        page = render_case(self)
        if path is not None:
            write_text(path, page)
        return page

    def _repr_html_(self) -> str:
        return render_case(self, fragment=True)
