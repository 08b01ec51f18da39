"""The command line. It only passes parameters on, and imports late, so that `--help` answers at once."""

import sys

import typer

from howhard.cli import calibrate, judges, rate, studies
from howhard.cli.options import with_encoding
from howhard.errors import DryRun, HowhardError, Pending

app = typer.Typer(
    help="How hard is a new test item, and why?",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print local variables, a key among them
)
app.command()(with_encoding(studies.run))
app.command()(with_encoding(calibrate.calibrate))
app.command()(with_encoding(rate.rate))
app.command()(with_encoding(studies.validate))
app.command()(with_encoding(studies.explain))
app.command()(with_encoding(studies.edit))
app.command()(studies.paper)
app.command()(studies.init)
app.command("judges")(with_encoding(judges.list_judges))
app.command("import")(with_encoding(judges.import_answers))
app.command()(with_encoding(judges.record))
app.command()(with_encoding(judges.forget))

WAITING = 3  # exit status of a run whose sheets or batch are still out


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # ids may be in any script
    try:
        app()
    except DryRun as quote:
        print(f"{quote}\nThis was a dry run: nothing was sent.")
    except Pending as wait:
        print(wait)
        sys.exit(WAITING)
    except HowhardError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
    except MemoryError:
        sys.exit("Error: there is not enough memory. Split the input by domain.")
