"""What each command does. Each imports only what it needs, so that --help is quick."""

import argparse
import signal
import subprocess
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import labkit
from labkit.core import files
from labkit.core.errors import InputError, optional_import

_HOW_TO_SEE = "To see it, give the config (and any --folder) to `labkit view`."


def lab(arguments: argparse.Namespace) -> int:
    """Copy the notebooks and the manual to a folder, and open them in JupyterLab."""
    from labkit.cli.lab import copy_notebooks

    if not arguments.copy_only:
        optional_import("jupyterlab", purpose="labkit lab", packages="jupyterlab pandas")
    folder = files.as_path(arguments.folder).resolve()
    for path in copy_notebooks(folder):
        print(
            f"{path.relative_to(folder)} was edited, and is kept. Move it away to get labkit's own."
        )
    print(f"The notebooks are in {folder}", flush=True)
    if arguments.copy_only:
        return 0
    signal.signal(signal.SIGINT, lambda *_: None)  # JupyterLab asks before it stops
    command = [sys.executable, "-m", "jupyterlab", "00_tour.ipynb", *arguments.others]
    return subprocess.call(command, cwd=folder)


@contextmanager
def _resumable() -> Iterator[None]:
    """A cluster's SIGTERM ends the work as Ctrl-C does, which saves."""
    handlers: dict[int, Any] = {
        signal.SIGINT: signal.default_int_handler,  # a shell turns it off for background jobs
        signal.SIGTERM: lambda *_: signal.raise_signal(signal.SIGINT),
    }
    with ExitStack() as stack:
        for number, handler in handlers.items():
            stack.callback(signal.signal, number, signal.signal(number, handler))
        try:
            yield
        except KeyboardInterrupt:
            print("labkit: stopped. The same command goes on from what is saved.", file=sys.stderr)
            raise


@_resumable()
def run(arguments: argparse.Namespace) -> None:
    """Run an algorithm from a config file, or resume it."""
    from labkit.experiments.config import Config

    config = Config.read(arguments.config, arguments.folder)
    print(f"{config.run()!r} is in {config.folder}\n{_HOW_TO_SEE}")


@_resumable()
def sweep(arguments: argparse.Namespace) -> int:
    """Run a config file's grid of settings and seeds. Each trial goes on from where it was."""
    from labkit.experiments.config import Config
    from labkit.experiments.sweeps import TABLE

    config, workers = Config.read(arguments.config, arguments.folder), arguments.workers
    with ExitStack() as stack:
        if arguments.scheduler:
            dask = optional_import("distributed", purpose="--scheduler", packages="distributed")
            try:
                workers = stack.enter_context(dask.Client(arguments.scheduler))
            except (OSError, ValueError) as error:
                raise InputError(f"No Dask scheduler at {arguments.scheduler}: {error}") from None
        result = config.sweep(workers)
    print(f"{result!r}\nThe table is {config.folder / TABLE}\n{_HOW_TO_SEE}")
    return 1 if any(each.error for each in result.trials) else 0


def doctor(_: argparse.Namespace) -> None:
    """List the devices and the optional parts, and how to get what is missing."""
    from labkit.cli.doctor import report

    for line in report():
        print(line, flush=True)


def prove(arguments: argparse.Namespace) -> int:
    """Fill each sorry of a Lean file that a search can, and write the result as a new file."""
    from labkit import prover

    file = files.existing(arguments.file).resolve()
    output = files.writable(arguments.output or file.with_stem(f"{file.stem}_proved"))
    if not arguments.output and output.exists():
        raise InputError(f"{output} exists. To replace it, name it with --output.")
    if not arguments.model and (arguments.url or arguments.chat):
        raise InputError("--url and --chat need --model.")
    proposer: prover.Proposer | None = None
    if arguments.url:
        proposer = prover.ServedModel(arguments.url, arguments.model, chat=arguments.chat)
    elif arguments.model:
        proposer = prover.LocalModel(arguments.model, chat=arguments.chat)
    around = (folder for folder in file.parents if any(folder.glob("lakefile.[lt]*")))
    with prover.Lean(project=arguments.project or next(around, None)) as lean:
        settings = {"budget": arguments.budget, "seed": arguments.seed}
        result = prover.prove_file(file, lean, proposer=proposer, **settings)
    result.save(output)
    print(f"{result}\nWrote {output}")
    return 0 if result.complete else 1


def install_lean(_: argparse.Namespace) -> None:
    """Install Lean in your cache folder, unless there is one already."""
    print(f"Lean is at {labkit.prover.install_lean()}")


def _open(path: str, folder: str | None) -> Any:
    """A damaged trace opens as far as it is whole, with a warning."""
    if not files.is_json_lines(path):
        return labkit.load(path, **({"folder": folder} if folder else {}))
    trace = labkit.search.read_trace(path, partial=True)
    for note in trace.recording().notes:
        print(f"labkit: {note}", file=sys.stderr)
    return trace


def view(arguments: argparse.Namespace) -> None:
    """Open a saved run, a trace or the results of a config in your browser."""
    thing = _open(arguments.file, arguments.folder)
    if (
        arguments.html
        and Path(arguments.html).exists()
        and Path(arguments.html).samefile(arguments.file)
    ):
        raise InputError(f"--html would overwrite {arguments.file}. Name another file.")
    if arguments.diagnose:
        thing = labkit.search.diagnose(thing)
        print(thing, flush=True)
    view = thing.show()
    if arguments.html:
        view.to_html(arguments.html)
        return
    from labkit.views.server import ViewServer

    with ViewServer(view, arguments.port) as server, suppress(KeyboardInterrupt):
        print(f"{arguments.file} is at {server.url}\nCtrl-C stops.", flush=True)
        if not arguments.no_browser:  # some browsers block until they are closed
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()
