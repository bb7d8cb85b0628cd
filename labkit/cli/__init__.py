"""The `labkit` command."""

import argparse
import io
import signal
import subprocess
import sys
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import labkit
from labkit.core import display, files
from labkit.core.errors import InputError, LabkitError, optional_import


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
    about = "Copy the notebooks to a folder, and open them in JupyterLab."
    lab = commands.add_parser("lab", help=about, description=f"{about} Other options go to it.")
    lab.add_argument("--folder", default="labkit-notebooks", help="by default, labkit-notebooks")
    lab.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")
    lab.set_defaults(command=_lab)
    about = "Run an algorithm from a config file, or resume it."
    run = commands.add_parser("run", help=about, description=about)
    run.set_defaults(command=_run)
    about = "Run a config file's grid of settings and seeds. Finished trials are skipped."
    sweep = commands.add_parser("sweep", help=about, description=about)
    sweep.set_defaults(command=_sweep)
    for each in (run, sweep):
        each.add_argument("config", help="a file in YAML")
        each.add_argument("--folder", help="for the results; by default runs/NAME beside the file")
    where = sweep.add_mutually_exclusive_group()
    where.add_argument("--workers", type=int, help="the number of processes")
    where.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster")
    about = "List the devices and the optional parts, and how to get what is missing."
    commands.add_parser("doctor", help=about, description=about).set_defaults(command=_doctor)
    about = "Install Lean in your cache folder, unless there is one already."
    lean = commands.add_parser("install-lean", help=about, description=about)
    lean.set_defaults(command=_install_lean)
    return parser


def _lab(arguments: argparse.Namespace) -> int:
    from labkit.cli.lab import copy_notebooks

    if not arguments.copy_only:
        optional_import("jupyterlab", purpose="labkit lab", packages="jupyterlab pandas")
    for path in copy_notebooks(folder := files.as_path(arguments.folder).resolve()):
        print(f"{path.name} was edited, and is kept. Move it away to get labkit's own.")
    print(f"The notebooks are in {folder}", flush=True)
    if arguments.copy_only:
        return 0
    signal.signal(signal.SIGINT, lambda *_: None)  # JupyterLab asks before it stops
    command = [sys.executable, "-m", "jupyterlab", "00_tour.ipynb", *arguments.others]
    return subprocess.call(command, cwd=folder)


def _experiment(arguments: argparse.Namespace) -> tuple[Any, Path]:
    from labkit.experiments.config import Config

    config = Config.read(arguments.config)
    return config, Path(arguments.folder or config.path.parent / "runs" / config.path.stem)


def _run(arguments: argparse.Namespace) -> None:
    config, folder = _experiment(arguments)
    print(f"{config.run(folder)!r} is in {folder}")


def _sweep(arguments: argparse.Namespace) -> int:
    config, folder = _experiment(arguments)
    options = config.keys.model_dump(include={"grid", "seeds", "steps", "seconds"})
    with ExitStack() as stack:
        workers = arguments.workers
        if arguments.scheduler:
            dask = optional_import("distributed", purpose="--scheduler", packages="distributed")
            try:
                workers = stack.enter_context(dask.Client(arguments.scheduler))
            except (OSError, ValueError) as error:
                raise InputError(f"No Dask scheduler at {arguments.scheduler}: {error}") from None
        result = labkit.sweep(config, folder=folder, workers=workers, **options)
    print(f"{result!r}\nThe table is {folder / 'table.csv'}")
    return int(any(each.error for each in result.trials))


def _doctor(_: argparse.Namespace) -> None:
    from labkit.cli.doctor import report

    for line in report():
        print(line, flush=True)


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
    arguments, others = _parser().parse_known_args(argv)
    if others and arguments.command is not _lab:
        _parser().error(f"unrecognized arguments: {' '.join(others)}")
    arguments.others = others
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every console can write an arrow
        sys.stdout.reconfigure(errors="replace")
    try:
        return arguments.command(arguments) or 0
    except LabkitError as error:
        print(f"labkit: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
