"""A view's picture, for when its notebook is opened with a new kernel.

JupyterLab then prints "model not found" in a widget's place, whatever else its output holds. So
an empty output goes before the view, whose style puts the picture in place of that error.
"""

import base64

from IPython.display import publish_display_data

_STYLE = """<style>
.jp-OutputArea-child:has(> * > .lk-still) { display: none }
.jp-OutputArea-child:has(> * > .lk-still):has(+ * > .jp-OutputArea-output.jupyter-widgets) {
  display: flex;
  & .lk-still { display: block !important; max-width: 100% }
  & .jp-OutputArea-output::before { content: "Run the cell again to bring this view to life." }
  & + * { display: none }
}
</style>"""


def publish(png: bytes) -> None:
    """Add that output to the running cell."""
    address = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    picture = f'<div class="lk-still" style="display: none; content: url({address})"></div>'
    publish_display_data({"text/html": _STYLE + picture, "text/plain": ""})  # type: ignore[no-untyped-call]
