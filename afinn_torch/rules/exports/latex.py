"""The rules as a LaTeX document that holds one table."""

import re
import unicodedata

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

_DOCUMENT = r"""\documentclass{article}
\usepackage[a4paper,margin=2cm]{geometry}
\usepackage{array,longtable}
%(fonts)s
\begin{document}
{\small\setlength{\tabcolsep}{4pt}\renewcommand{\arraystretch}{1.35}
\begin{longtable}{@{}r%(columns)s@{}}
\hline
%(headings)s \\
\hline
\endhead
\hline
\endfoot
%(rows)s
\end{longtable}
\noindent %(legend)s\par}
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
        premise = r"\par\hangindent1em AND ".join(map(_escaped, rule.conditions)) or r"\emph{otherwise}"
        figures = [_escaped(figure).replace("-", "$-$") for figure in rule.figures]
        rows.append(" & ".join([rule.number, premise, _escaped(rule.conclusion), *figures]) + r" \\")
    count = len(table.headings) - 3
    hanging = r"raggedright\hangindent1em"
    columns = [(hanging, 0.8 - 0.087 * count), ("raggedright", 0.14), *[("raggedleft", 0.07)] * count]
    parts = {
        "columns": "".join(rf">{{\{style}\arraybackslash}}p{{{width:.2f}\linewidth}}" for style, width in columns),
        "headings": " & ".join(map(_escaped, table.headings)),
        "rows": "\n".join(rows),
        "legend": _escaped(table.legend),
    }
    wide = sorted(set("".join(_BEYOND_LATIN.findall(" ".join(parts.values()).replace("\n", " ")))))
    return _DOCUMENT % {**parts, "fonts": _all_fonts(wide) if wide else _LATIN_FONTS}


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
