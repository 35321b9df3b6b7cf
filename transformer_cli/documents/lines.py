"""Plain text, line by line."""

from transformer_cli.documents.draft import Draft
from transformer_cli.documents.job import Job
from transformer_cli.documents.tokens import BREAK, TEXT, Token


def draft(job: Job) -> Draft:
    lines = job.source.text.split("\n")
    tokens = [token for line in lines for token in (Token(BREAK, "\n"), Token(TEXT, line, line))]
    return Draft(job.prose(tokens[1:], lambda text: text.replace("\n", " ")))
