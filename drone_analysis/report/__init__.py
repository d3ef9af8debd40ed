"""The report: what it says, its figures, and its HTML, Markdown and LaTeX forms."""
