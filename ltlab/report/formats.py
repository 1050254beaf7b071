"""A table as CSV for a spreadsheet, and as LaTeX."""

import csv
import io
from collections.abc import Sequence
from itertools import zip_longest

from ltlab.report.blocks import Estimate, Table
from ltlab.wording import inert

ROWS_A_PAGE = 25
WIDEST_TEXT = 36
"""A column with longer text than this is wrapped."""
FIT_WIDTH = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
LATEX = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        # At the start of a row these would be read as arguments of the line break before it.
        **{sign: f"{{{sign}}}" for sign in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "α": r"$\alpha$",
        "×": r"$\times$",
        "−": "$-$",
        "±": r"$\pm$",
        "†": r"$^\dagger$",
        "–": "--",
        "\n": " ",
    }
)


def to_csv(table: Table) -> str:
    """CSV with unrounded numbers. Text that a spreadsheet would run gets an apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows(map(inert, row) for row in [table.columns, *table.rows])
    return text.getvalue()


def to_latex(table: Table) -> str:
    """LaTeX with numbers rounded as on the page. It needs the packages booktabs and graphicx."""
    rows = [table.texts(row) for row in table.rows]
    wraps = [
        any(len(text) > WIDEST_TEXT and " " in text for text in column)
        for column in zip(*rows, strict=True)
    ]
    alignment = "".join(
        "r" if numeric else f"p{{{WIDEST_TEXT // 2}em}}" if wrapped else "l"
        for numeric, wrapped in zip(table.numeric, wraps, strict=True)
    )
    caption = rf"\caption{{{table.caption.translate(LATEX)}}}\label{{tab:{table.name}}}"
    head = [r"\toprule", _latex_row(table.headings), r"\midrule"]
    body = [
        _latex_row(texts, table.numeric, [isinstance(one, Estimate) and one.best for one in row])
        for texts, row in zip(rows, table.rows, strict=True)
    ]
    lines = []
    for first in range(0, len(body), ROWS_A_PAGE):
        title = r"\textit{(continued)}\par" if first else caption
        lines += [r"\begin{table}", r"\centering", title]
        lines += [FIT_WIDTH, rf"\begin{{tabular}}{{{alignment}}}", *head]
        lines += [*body[first : first + ROWS_A_PAGE], r"\bottomrule", r"\end{tabular}}"]
        lines.append(r"\end{table}")
        if len(body) > ROWS_A_PAGE:
            lines.append(r"\clearpage")
    return "\n".join([*lines, ""])


def _latex_row(texts: list[str], numeric: Sequence[bool] = (), bold: Sequence[bool] = ()) -> str:
    cells = (
        (text.replace("-", "−") if is_number else text).translate(LATEX)
        for text, is_number in zip_longest(texts, numeric)
    )
    shown = (rf"\textbf{{{one}}}" if is_bold else one for one, is_bold in zip_longest(cells, bold))
    return " & ".join(shown) + r" \\"
