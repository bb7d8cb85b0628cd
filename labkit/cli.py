"""The `labkit` command."""

import argparse
import io
import sys
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import labkit
from labkit.core import display, files
from labkit.core.errors import InputError, LabkitError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="labkit", description=labkit.__doc__)
    parser.add_argument("--version", action="version", version=labkit.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    about = "Open a saved trace or run in your browser."
    view = commands.add_parser("view", help=about, description=about)
    view.add_argument("file", help="a trace in JSON Lines, or a file that save() wrote")
    view.add_argument("--diagnose", action="store_true", help="print the findings, and show them")
    view.add_argument("--html", metavar="PAGE", help="write one page to share, and stop")
    view.add_argument("--no-browser", action="store_true", help="only print the address")
    view.add_argument("--port", type=int, default=0, help="by default, any that is free")
    view.set_defaults(command=_view)
    about = "Install Lean in your cache folder, unless there is one already."
    lean = commands.add_parser("install-lean", help=about, description=about)
    lean.set_defaults(command=_install_lean)
    return parser


def _install_lean(_: argparse.Namespace) -> None:
    print(f"Lean is at {labkit.prover.install_lean()}")


def _open(path: str) -> Any:
    """A damaged trace opens as far as it is whole, with a warning."""
    if not files.is_json_lines(path):
        return labkit.load(path)
    trace = labkit.search.read_trace(path, partial=True)
    for note in trace.recording().notes:
        print(f"labkit: {note}", file=sys.stderr)
    return trace


def _view(arguments: argparse.Namespace) -> None:
    thing = _open(arguments.file)
    if (
        arguments.html
        and Path(arguments.html).exists()
        and Path(arguments.html).samefile(arguments.file)
    ):
        raise InputError(f"--html would overwrite {arguments.file}. Name another file.")
    if arguments.diagnose:
        print(thing := labkit.search.diagnose(thing), flush=True)
    view = display.show(thing)
    if arguments.html:
        view.to_html(arguments.html)
        return
    from labkit.views.server import ViewServer

    with ViewServer(view, arguments.port) as server, suppress(KeyboardInterrupt):
        print(f"{arguments.file} is at {server.url}\nCtrl-C stops.", flush=True)
        if not arguments.no_browser:  # some browsers block until they are closed
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every console can write an arrow
        sys.stdout.reconfigure(errors="replace")
    try:
        arguments.command(arguments)
    except LabkitError as error:
        print(f"labkit: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
