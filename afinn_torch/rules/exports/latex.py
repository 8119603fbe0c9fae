"""The rules as a LaTeX document that holds one table."""

import re
import unicodedata

from afinn_torch.pages import each_output
from afinn_torch.rules.page import PrintedTable, one_line

_NAMED = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
    '"': "textquotedbl",
    "'": "textquotesingle",
    "`": "textasciigrave",
}
_ESCAPES = str.maketrans({c: f"\\{c}" for c in "&%$#_{}"} | {c: f"\\{name}{{}}" for c, name in _NAMED.items()})
_BEYOND_LATIN = re.compile("(?:[^ -~¡-ž–—‘’“”…€‰]|[ĦħĸĿŀŉŦŧ])+")  # what the T1 and TS1 encodings lack
_WIDE_FONTS = ("Noto Serif CJK JP", "Harano Aji Mincho", "Hiragino Mincho ProN", "Yu Mincho", "DejaVu Serif")
_LETTER = 0.01  # about the width of a digit, in line widths

_DOCUMENT = r"""\documentclass{article}
\usepackage[a4paper,margin=2cm]{geometry}
\usepackage{array,longtable}
%(fonts)s
\begin{document}
%(title)s{\small\setlength{\tabcolsep}{4pt}\renewcommand{\arraystretch}{1.35}
\begin{longtable}{@{}r%(columns)s@{}}
\hline
%(headings)s \\
\hline
\endhead
\hline
\endfoot
%(rows)s
\end{longtable}
\noindent %(legend)s\par%(scale)s}
\end{document}
"""
_LATIN_FONTS = r"""\usepackage[T1]{fontenc}
\usepackage{lmodern}"""
_ALL_FONTS = r"""%% Compile with xelatex or lualatex. pdflatex prints code points for what is not Latin script.
\usepackage{iftex}
\ifPDFTeX
%(latin)s
\newcommand{\widefont}{}
\PackageWarningNoLine{rules}{Use xelatex or lualatex to print all names}
%(code_points)s
\else
\usepackage{fontspec}
\tracinglostchars=3 %% a missing glyph is an error; name a font that has it in \widefont
\ifXeTeX\XeTeXlinebreaklocale "ja"\fi
%(choice)s
\fi"""


def as_latex(table: PrintedTable) -> str:
    """A whole document. To use the table in a paper, copy the longtable and load `array` and `longtable`."""
    rows = []
    for rule in table.rows:
        premise = r"\par\hangindent1em AND ".join(map(_escaped, rule.conditions)) or rf"\emph{{{table.unconditional}}}"
        rows.append(" & ".join([rule.number, premise, *map(_figures, (rule.conclusion, *rule.figures))]) + r" \\")
    cells = zip(*(rule.figures for rule in table.rows), strict=True)
    widths = [
        min(max(_LETTER * max(len(line) for cell in column for line in each_output(cell)), 0.07), 0.24)
        for column in cells
    ]
    hanging = r"raggedright\hangindent1em"
    columns = [(hanging, 0.8 - sum(widths) - 0.017 * len(widths)), ("raggedright", 0.14)]
    columns += [("raggedleft", width) for width in widths]
    parts = {
        "columns": "".join(rf">{{\{style}\arraybackslash}}p{{{width:.2f}\linewidth}}" for style, width in columns),
        "headings": " & ".join(map(_escaped, table.headings)),
        "rows": "\n".join(rows),
        "legend": _escaped(table.legend),
        "title": table.title and rf"\noindent {_escaped(table.title)}\par" + "\n",
        "scale": "".join(map(_scale, table.scale_lines)),
    }
    wide = sorted(set("".join(_BEYOND_LATIN.findall(" ".join(parts.values()).replace("\n", " ")))))
    return _DOCUMENT % {**parts, "fonts": _all_fonts(wide) if wide else _LATIN_FONTS}


def _scale(lines: list[tuple[str, ...]]) -> str:
    body = " \\\\\n".join(" & ".join(map(_figures, line)) for line in lines)
    return (
        f"\n\\medskip\\noindent\\begin{{tabular}}{{@{{}}l{'r' * (len(lines[0]) - 1)}}}\n{body}\n\\end{{tabular}}\\par"
    )


def _figures(text: str) -> str:
    """With a true minus before a number, and a line for each class or target."""
    return re.sub(r"(?<![^ (])-(?=\d)", "$-$", r",\par ".join(map(_escaped, each_output(text))))


def _all_fonts(letters: list[str]) -> str:
    choice = r"\newcommand{\widefont}{}"
    for font in reversed(_WIDE_FONTS):
        choice = f"\\IfFontExistsTF{{{font}}}{{\\newfontfamily\\widefont{{{font}}}}}{{%\n{choice}}}"
    points = "\n".join(rf"\DeclareUnicodeCharacter{{{ord(c):04X}}}{{{{[U+{ord(c):04X}]}}\allowbreak}}" for c in letters)
    return _ALL_FONTS % {"latin": _LATIN_FONTS, "code_points": points, "choice": choice}


def _escaped(text: str) -> str:
    plain = unicodedata.normalize("NFC", one_line(text)).translate(_ESCAPES)
    plain = re.sub(r"([-,])(?=\1)", r"\1\\kern0pt ", plain)  # TeX would join these into a dash or a quote
    plain = plain.replace(r"\_", r"\_\allowbreak{}")
    return _BEYOND_LATIN.sub(r"{\\widefont \g<0>}", plain)
