"""`patternwell associations`: what goes together."""

from app.cli import terminal
from app.cli.arguments import Arguments
from app.cli.findings import Question, ask
from patternwell.specs.associations import AssociationSpec


def run(arguments: Arguments) -> None:
    ask(Question(name="associations", spec=AssociationSpec, listing="rules", show=terminal.show_rules), arguments)
