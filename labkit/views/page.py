"""What a browser gets: plain ES modules and style sheets, with no bundler and no server.

Shared ones are in `static/`, and each system's in the `static/` of its own folder.
"""

import base64
import gzip
import json
import zlib
from pathlib import Path

from labkit.core import files
from labkit.core.files import PathLike

_VIEWS = Path(__file__).parent
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; \
style-src 'unsafe-inline'; script-src 'unsafe-inline' blob:; connect-src {connect}">
<title>labkit</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body class="lk-page">
<noscript>This page needs JavaScript.</noscript>
<script type="application/octet-stream" id="data">{data}</script>
<script type="module">{code}</script>
</body>
</html>
"""


def _sources(ending: str) -> dict[str, str]:
    """By their paths within `views/`. The shared ones come first."""
    paths = sorted(_VIEWS.glob(f"static/*.{ending}")) + sorted(_VIEWS.glob(f"*/static/*.{ending}"))
    return {path.relative_to(_VIEWS).as_posix(): path.read_text("utf-8") for path in paths}


def style() -> str:
    """All style sheets as one."""
    return "\n".join(_sources("css").values())


def module(entry: str) -> str:
    """One module that loads `entry`, such as "static/main.js", and whatever that imports."""
    sources = _sources("js")
    loader = sources.pop("static/loader.js")
    arguments = f"{json.dumps(sources)}, {json.dumps(entry)}"
    version = zlib.crc32(arguments.encode())
    return f"{loader}\nexport default (await loadOnce({version}, {arguments})).default;\n"


def page(entry: str, data: str = "") -> str:
    """A page that runs the module `entry`. With `data`, in base64, it can reach no server."""
    return _PAGE.format(
        connect="'none'" if data else "'self'",
        style=style(),
        data=data,
        code=module(entry).replace("</", "<\\/").replace("<!--", "<\\!--"),
    )


def write_page(path: PathLike, entry: str, recording: str) -> None:
    """Save a page that needs no kernel. `static/recording.js` reads the JSON text `recording`."""
    packed = base64.b64encode(gzip.compress(recording.encode(), 6, mtime=0)).decode()
    with files.replacing(path) as draft:
        draft.write_text(page(entry, packed), encoding="utf-8")
