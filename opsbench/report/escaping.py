"""Users' text as text in Markdown, LaTeX and CSV. Jinja does the same for HTML."""

import re
from urllib.parse import quote

_MARKDOWN = {character: f"\\{character}" for character in "\\`*_[]|~$#"}
_MARKDOWN |= {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_LATEX = {character: f"\\{character}" for character in "&%$#_"}
_LATEX |= {
    "\\": r"\textbackslash{}",
    # BibTeX counts braces, escaped or not.
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row these would be read as arguments of the line break before them.
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
}
# pdfLaTeX stops at a Greek letter, and the names of methods often have one.
_GREEK = """αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu µmu
νnu ξxi πpi ρrho σsigma τtau υupsilon φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda
ΞXi ΠPi ΣSigma ΦPhi ΨPsi ΩOmega"""  # noqa: RUF001
_LATEX |= {word[0]: f"$\\{word[1:]}$" for word in _GREEK.split()}
_TO_MARKDOWN, _TO_LATEX = str.maketrans(_MARKDOWN), str.maketrans(_LATEX)


def markdown(text: str) -> str:
    return " ".join(text.split()).translate(_TO_MARKDOWN)


def latex(text: str) -> str:
    escaped = " ".join(text.split()).translate(_TO_LATEX)
    return re.sub(r"(?<!\S)-(?=\d)", "$-$", escaped)


def address(link: str) -> str:
    """With every character that could end a link in any of the formats percent-encoded."""
    return quote(link, safe="%/:?#&=+@,;~!")


def spreadsheet(text: str) -> str:
    """A spreadsheet would take a cell that starts with one of these for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
