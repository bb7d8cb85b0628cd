"""A view outside Jupyter: one HTML page, with all its code and style inside."""

from labkit.views.modules import STATIC, module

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


def page(entry: str, data: str = "") -> str:
    """A page that runs the module `entry`. With `data`, in base64, it can reach no server."""
    return _PAGE.format(
        connect="'none'" if data else "'self'",
        style=(STATIC / "style.css").read_text(encoding="utf-8"),
        data=data,
        code=module(entry).replace("</", "<\\/").replace("<!--", "<\\!--"),
    )
