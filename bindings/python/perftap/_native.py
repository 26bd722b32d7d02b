"""The C libraries, their errors, and the life of their handles."""

import dataclasses
import errno
import functools
import itertools
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from ._declarations import ffi as ffi

CData: TypeAlias = Any
StrPath: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Iterable[str]
T = TypeVar("T")

UNKNOWN = 2**64 - 1
NULL = ffi.NULL
_FOLDER = Path(__file__).resolve().parent

core = ffi.dlopen(str(_FOLDER / "libperftap.so.1"))


@functools.cache
def profiler() -> Any:
    """Returns libperftap-profile, which a program that only counts never loads."""
    return ffi.dlopen(str(_FOLDER / "libperftap-profile.so.1"))


class Error(OSError):
    """A failure, whose text gives the cause and the remedy.

    `reason` names the cause, such as "paranoid", and `offset` is the byte of the event text or file
    that is at fault.
    """

    reason: str = "system"
    offset: int = 0

    def __str__(self) -> str:
        return str(self.strerror)


class Note(UserWarning):
    """Something that was left out, lost or done differently than asked."""

    reason: str = "none"


def text_of(pointer: CData) -> str:
    return os.fsdecode(ffi.string(pointer))


def c_text(text: StrPath | None) -> CData:
    if text is None:
        return NULL
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"embedded null byte in {text!r}")
    return ffi.new("char[]", encoded)


def listed(names: Names) -> list[str]:
    """Takes names as a sequence, or as one text with commas between them."""
    parts = names.split(",") if isinstance(names, str) else names
    return [part.strip() for part in parts if part.strip()]


def joined(names: Names | None) -> str | None:
    return names if names is None or isinstance(names, str) else ",".join(names)


def choose(name: str, choices: dict[str, int], what: str) -> int:
    try:
        return choices[name.strip().lower().replace("-", "_")]
    except KeyError:
        raise ValueError(f"{name!r} is no {what}; there are: {', '.join(choices)}") from None


@functools.cache
def members(enum: str, prefix: str) -> dict[str, int]:
    """Returns the members of a C enum, by their names in lower case and without `prefix`."""
    values = sorted(ffi.typeof(f"enum {enum}").elements.items())
    return {name.removeprefix(prefix).lower(): value for value, name in values}


def bits(names: Names, choices: dict[str, int], what: str) -> int:
    return sum({choose(name, choices, what) for name in listed(names)})


def allowed(names: Names) -> int:
    return bits(names, members("ptap_allow", "PTAP_ALLOW_"), "downgrade")


def known(number: int) -> int | None:
    return None if number == UNKNOWN else number


def copy_view(kind: type[T], view: CData, /, **given: Any) -> T:
    """Fills a dataclass from the members of a C struct that have the same names."""
    for field in dataclasses.fields(kind):  # type: ignore[arg-type]
        if field.name not in given:
            value = getattr(view, field.name)
            given[field.name] = known(value) if isinstance(value, int) else text_of(value)
    return kind(**given)


def each(at: Callable[[CData, int], CData], owner: CData) -> Iterator[CData]:
    """Walks a C list that gives NULL past its last item."""
    return itertools.takewhile(bool, (at(owner, index) for index in itertools.count()))


def notes_of(at: Callable[[CData, int], CData], owner: CData) -> list[Note]:
    notes = []
    for view in each(at, owner):
        notes.append(Note(text_of(view.message)))
        notes[-1].reason = text_of(core.ptap_reason_name(view.reason))
    return notes


def warn(notes: Iterable[Note]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)


def failure(error: CData) -> Error:
    made = Error(-error.code, text_of(error.message))
    made.reason = text_of(core.ptap_reason_name(error.reason))
    made.offset = error.offset
    return made


def call(function: Callable[..., int], *arguments: Any, accept: tuple[int, ...] = ()) -> int:
    """Calls a function that ends in an error parameter. Raises any errno but those accepted."""
    error = ffi.new("struct ptap_error *")
    result = function(*arguments, error)
    if result < 0 and -result not in accept:
        raise failure(error)
    return result


def retry(function: Callable[..., int], *arguments: Any, accept: tuple[int, ...] = ()) -> int:
    """The same, and calls again after a signal, once Python's handler has run."""
    while (result := call(function, *arguments, accept=(errno.EINTR, *accept))) == -errno.EINTR:
        pass
    return result


def check(result: int, doing: str) -> None:
    """Raises the failure of a function that has no error parameter."""
    if result < 0:
        raise Error(-result, f"cannot {doing}: {os.strerror(-result)}")


class Options:
    """An options struct, with all that it points to kept alive. A member that is None stays 0."""

    def __init__(self, struct: str, **values: Any) -> None:
        self.pointer = ffi.new(f"struct {struct} *")
        self.pointer.size = ffi.sizeof(self.pointer[0])
        self._kept = values
        for name, value in values.items():
            if value is not None:
                setattr(self.pointer, name, getattr(value, "pointer", value))


class Texts:
    """An array of C strings that ends in NULL."""

    def __init__(self, texts: Iterable[StrPath]) -> None:
        self._kept = [c_text(text) for text in texts]
        self.pointer = ffi.new("char *[]", [*self._kept, NULL])


def id_array(name: str, ids: Iterable[int]) -> dict[str, Any]:
    """Returns the two members of an options struct that hold a list, as `pids` and `pid_count`."""
    numbers = list(ids)
    return {f"{name}s": ffi.new("int[]", numbers), f"{name}_count": len(numbers)} if numbers else {}


class Handle:
    """A C handle. `with handle as pointer` lends it to one thread at a time, while it is open."""

    def __init__(self, library: Any, kind: str, *arguments: Any, opener: Any = None) -> None:
        stored = ffi.new(f"struct ptap_{kind} **")
        call(opener or getattr(library, f"ptap_{kind}_open"), stored, *arguments)
        self._pointer = ffi.gc(stored[0], getattr(library, f"ptap_{kind}_close"))
        self._kind = kind
        self._lock = threading.RLock()

    def __enter__(self) -> CData:
        self._lock.acquire()
        if self._pointer is None:
            self._lock.release()
            raise ValueError(f"this {self._kind} handle is closed")
        return self._pointer

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def close(self) -> None:
        with self._lock:
            pointer, self._pointer = self._pointer, None
            if pointer is not None:
                ffi.release(pointer)
