"""A user's own filter: a function in a Python file, named in the recipe as `file.py:function`."""

import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import SerializationInfo, ValidationInfo

from reelset.loaders.errors import ReelsetError, nearest

# The key, in a pydantic context, that marks a recipe as the user's own. It holds the folder that paths start from.
BESIDE = "beside"


class OwnFilter(str):
    """The function's name. Its file is read and written only in a context with `BESIDE`.

    So a recipe that is stored holds no path, and one that is read from a dataset, which may be a stranger's, names no
    code.
    """

    file: Path | None = None
    _code = b""  # as it was when named, so that every worker runs the same

    @classmethod
    def parse(cls, value: object, info: ValidationInfo) -> OwnFilter:
        file, _, name = (part.strip() for part in str(value).rpartition(":"))
        if not isinstance(value, str) or not name.isidentifier():
            raise ValueError(f"a filter is written file.py:function, which {value!r} is not")
        found = cls(name)
        if file and (beside := (info.context or {}).get(BESIDE)):
            found.file = (beside / Path(file).expanduser()).absolute()
            if not found.file.is_file():
                raise ValueError(f"there is no file {found.file}")
            found._code = found.file.read_bytes()
            found.function()
        return found

    def dump(self, info: SerializationInfo) -> str:
        return f"{self.file}:{self}" if self.file and BESIDE in (info.context or {}) else str(self)

    def function(self) -> Callable[[dict[str, Any]], object]:
        if self.file is None:
            raise ReelsetError(
                f"The filter {self} needs its file, and a dataset never records that. "
                f"Give your --recipe again, or --set extract.filters.own=FILE.py:{self}"
            )
        functions = {name: each for name, each in vars(_run(self.file, self._code)).items() if callable(each)}
        if self not in functions:
            hint = f" Did you mean {nearest(self, functions)!r}?" if functions else ""
            raise ReelsetError(f"{self.file} has no function {str(self)!r}.{hint}")
        return functions[self]


@cache
def _run(file: Path, code: bytes) -> ModuleType:
    """Once for each content, so that a notebook sees an edit. Modules beside the file can be imported."""
    module = sys.modules[f"reelset_filter_{file.stem}"] = ModuleType(f"reelset_filter_{file.stem}")
    module.__file__ = str(file)
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    try:
        exec(compile(code, file, "exec"), vars(module))
    except Exception as error:
        raise ReelsetError(f"The filter file {file} cannot be run: {type(error).__name__}: {error}") from error
    return module
