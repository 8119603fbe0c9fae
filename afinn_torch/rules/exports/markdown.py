"""The rules as a Markdown table."""

from collections.abc import Iterable

from afinn_torch.rules.page import PrintedTable, one_line

# Entities where a backslash is not understood by every dialect.
_ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "\\`*_[]|"}
    | {"&": "&amp;", "<": "&lt;", ">": "&gt;", "~": "&#126;", "$": "&#36;"}
)


def as_markdown(table: PrintedTable) -> str:
    """The title, a pipe table, its legend, and any table from points to risk."""
    lines = [_row(("rule", *table.headings[1:])), "|--:|:--|:--|" + "--:|" * (len(table.headings) - 3)]
    for rule in table.rows:
        lines.append(
            _row((rule.number, " AND ".join(rule.conditions) or table.unconditional, rule.conclusion, *rule.figures))
        )
    lines += ["", _escaped(table.legend), ""]
    for points, meanings in table.scale_lines:
        lines += [_row(points), "|:--|" + "--:|" * (len(points) - 1), _row(meanings), ""]
    return "\n".join([_escaped(table.title), "", *lines] if table.title else lines)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


def _escaped(text: str) -> str:
    return one_line(text).translate(_ESCAPES)
