"""Reading and writing files."""

from labkit.core.files.paths import (
    DRAFTS,
    PathLike,
    WriteError,
    as_path,
    existing,
    replacing,
    writable,
)
from labkit.core.files.saved import (
    NewerFileError,
    Saved,
    check_format,
    is_json_lines,
    read,
    read_header,
    write,
)

__all__ = [
    "DRAFTS", "NewerFileError", "PathLike", "Saved", "WriteError", "as_path", "check_format",
    "existing", "is_json_lines", "read", "read_header", "replacing", "writable", "write",
]  # fmt: skip
