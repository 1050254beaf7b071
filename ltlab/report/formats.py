"""A table as CSV for a spreadsheet, and as LaTeX."""

import csv
import io
from typing import Any

from ltlab.report.blocks import Table

FORMULA_STARTS = ("=", "+", "-", "@")
LONGEST_FLOAT = 40
"""A table with more rows than this cannot float on one page."""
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
        "–": "--",
        "\n": " ",
    }
)


def to_csv(table: Table) -> str:
    """Numbers in full. Text that a spreadsheet would run as a formula gets an apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in [table.columns, *table.rows])
    return text.getvalue()


def to_latex(table: Table) -> str:
    """Numbers rounded as on the page. It needs booktabs, and longtable if it has many rows."""
    alignment = "".join("r" if numeric else "l" for numeric in table.numeric)
    caption = rf"\caption{{{table.caption.translate(LATEX)}}}\label{{tab:{table.name}}}"
    head = [r"\toprule", _latex_row(table.headings), r"\midrule"]
    body = [*(_latex_row(table.texts(row)) for row in table.rows), r"\bottomrule"]
    if len(table.rows) > LONGEST_FLOAT:
        opening = [rf"\begin{{longtable}}{{{alignment}}}", caption + r" \\"]
        lines = [*opening, *head, r"\endfirsthead", *head, r"\endhead", *body, r"\end{longtable}"]
    else:
        opening = [r"\begin{table}", r"\centering", caption, rf"\begin{{tabular}}{{{alignment}}}"]
        lines = [*opening, *head, *body, r"\end{tabular}", r"\end{table}"]
    return "\n".join([*lines, ""])


def _inert(value: Any) -> Any:
    is_formula = isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS)
    return f"'{value}" if is_formula else value


def _latex_row(texts: list[str]) -> str:
    return " & ".join(text.translate(LATEX) for text in texts) + r" \\"
