"""How a loop becomes a kernel: one signature, read from its annotations, compiled on first use."""

import functools
import pkgutil
import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin

import numba
import numpy as np
from numba.extending import register_jitable, typeof_impl

from fastcompare._kernels.numba_internals import (
    COMPILER_LOCK,
    NO_C_WRAPPER,
    NO_PYTHON_WRAPPER,
    NO_REFERENCE_COUNTS,
)
from fastcompare._progress import track

_Scalar = TypeVar("_Scalar", bound=np.generic)
_Function = TypeVar("_Function", bound=Callable[..., Any])

# C-ordered arrays, by dimensions. A kernel reads an In and may write to an Out.
In1 = Annotated[np.ndarray[Any, np.dtype[_Scalar]], 1, "C", True]
In2 = Annotated[np.ndarray[Any, np.dtype[_Scalar]], 2, "C", True]
In3 = Annotated[np.ndarray[Any, np.dtype[_Scalar]], 3, "C", True]
Out1 = Annotated[np.ndarray[Any, np.dtype[_Scalar]], 1, "C", False]
Out2 = Annotated[np.ndarray[Any, np.dtype[_Scalar]], 2, "C", False]
Out3 = Annotated[np.ndarray[Any, np.dtype[_Scalar]], 3, "C", False]
Strided2 = Annotated[np.ndarray[Any, np.dtype[_Scalar]], 2, "A", True]  # an In2 of any layout

# parallel=True is never used: it hangs after a fork and aborts when two threads call.
_KERNEL_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", **NO_C_WRAPPER}
_HELPER_OPTIONS = _KERNEL_OPTIONS | NO_PYTHON_WRAPPER
BORROWER_OPTIONS = _HELPER_OPTIONS | NO_REFERENCE_COUNTS

_SOURCES_CHECKSUM = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def _numba_type(annotation: Any) -> Any:
    if get_origin(annotation) is tuple:
        return numba.types.Tuple([_numba_type(each) for each in get_args(annotation)])
    if get_origin(annotation) is not Annotated:
        return numba.from_dtype(np.dtype(annotation))
    array, ndim, layout, readonly = get_args(annotation)
    (scalar,) = get_args(get_args(array)[1])
    return numba.types.Array(_numba_type(scalar), ndim, layout, readonly=readonly)


def _compile(function: Callable[..., Any]) -> Any:
    """Compile a function for its annotated types, or load it from Numba's cache."""
    hints = function.__annotations__
    signature = tuple(_numba_type(hints[name]) for name in hints if name != "return")
    # Numba watches only a function's own file, and not its helpers'. But it caches by qualified name.
    function.__qualname__ = f"{function.__name__}_{_SOURCES_CHECKSUM:08x}"
    jit = functools.partial(numba.njit, **_KERNEL_OPTIONS)
    try:
        return jit(signature, cache=True)(function)
    except OSError:  # the disk is full
        pass
    except Exception:  # a damaged cache can raise anything
        with suppress(OSError, RuntimeError):  # the cache cannot be written
            jit(cache=True)(function).recompile()  # with nothing compiled yet, this only empties the cache
            return jit(signature, cache=True)(function)
    return jit(signature)(function)


class _Kernel:
    """A function that is compiled when it is first called, from Python or from compiled code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.dispatcher: Any = None

    def __call__(self, *args: Any) -> Any:
        return (self.dispatcher or self.compiled())(*args)

    def compiled(self) -> Any:
        with COMPILER_LOCK:  # threads that arrive together wait for one compilation
            if self.dispatcher is None:
                with track("Compiling (first use only)"):
                    self.dispatcher = _compile(self.function)
        return self.dispatcher


@typeof_impl.register(_Kernel)
def _type_of_kernel(kernel: _Kernel, context: Any) -> Any:
    return numba.typeof(kernel.compiled())


_kernels: list[_Kernel] = []


def kernel(function: _Function) -> _Function:
    """Make a loop callable from Python, by position and without the GIL, and from compiled code.

    Numba converts each argument to the annotated type or refuses it, so nothing compiles twice.
    """
    if numba.config.DISABLE_JIT:
        return function
    _kernels.append(_Kernel(function))
    return cast(_Function, _kernels[-1])


def helper(function: _Function) -> _Function:
    """Make a function callable from compiled code only. It is compiled and cached as part of its caller."""
    return cast(_Function, numba.njit(**_HELPER_OPTIONS)(function))


def borrower(function: _Function) -> _Function:
    """Make a helper that neither makes nor returns arrays, and so needs no reference counting."""
    return cast(_Function, numba.njit(**BORROWER_OPTIONS)(function))


def inlined(function: _Function) -> _Function:
    """Make a helper of a few lines, which Numba pastes into its caller rather than compile it apart."""
    return cast(_Function, numba.njit(inline="always")(function))


def route(function: _Function) -> _Function:
    """Let compiled code call a function that chooses among kernels.

    From Python it is not compiled, so a first call waits only for the kernels that it reaches.
    """
    return cast(_Function, register_jitable(**_HELPER_OPTIONS)(function))


def allowed_cores() -> int:
    """Return how many threads Numba may use, without starting its threading layer."""
    try:
        numba.threading_layer()
    except ValueError:
        return int(numba.config.NUMBA_NUM_THREADS)
    return int(numba.get_num_threads())


def warm_up() -> None:
    """Compile every kernel now and store it in Numba's cache, as when building a container image.

    Examples
    --------
    >>> import fastcompare as fc
    >>> fc.warm_up()  # doctest: +SKIP
    """
    for module in pkgutil.iter_modules(import_module(__package__).__path__):
        import_module(f"{__package__}.{module.name}")
    for each in _kernels:
        each.compiled()
