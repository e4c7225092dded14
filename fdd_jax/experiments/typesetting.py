"""Rows of text as a Markdown table and as a LaTeX one."""

from pathlib import Path

from fdd_jax.files import write_text

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "→": r"$\to$",
    "χ": r"$\chi$",
    "²": r"$^2$",
    "ρ": r"$\rho$",
    "η": r"$\eta$",
}


def typeset(stem: Path, caption: str, lines: list[list[str]], text_columns: int) -> str:
    """Writes `stem`.md and `stem`.tex, and returns the Markdown. The first line is the header."""
    alignment = "l" * text_columns + "r" * (len(lines[0]) - text_columns)
    markdown = _markdown(caption, lines, alignment)
    write_text(stem.with_name(f"{stem.name}.md"), markdown)
    write_text(stem.with_name(f"{stem.name}.tex"), _latex(caption, lines, alignment))
    return markdown


def _markdown(text: str, lines: list[list[str]], alignment: str) -> str:
    escapes = str.maketrans({"|": r"\|", "<": "&lt;", "[": r"\["})
    rows = [lines[0], ["---" if side == "l" else "---:" for side in alignment], *lines[1:]]
    body = "".join(f"| {' | '.join(cell.translate(escapes) for cell in row)} |\n" for row in rows)
    return f"{text.translate(escapes)}\n\n{body}"


def _latex(text: str, lines: list[list[str]], alignment: str) -> str:
    escapes = str.maketrans(_LATEX)
    head, *body = (" & ".join(cell.translate(escapes) for cell in line) + r" \\" for line in lines)
    parts = [r"\begin{table}", rf"\caption{{{text.translate(escapes)}}}", r"\centering"]
    parts += [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", head, r"\hline", *body, r"\hline"]
    return "\n".join([*parts, r"\end{tabular}", r"\end{table}", ""])
