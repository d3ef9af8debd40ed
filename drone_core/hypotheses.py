"""The rules by which the report gives its verdicts, declared with the design."""

from drone_core.documents import Document


class Hypotheses(Document):
    pass
