"""How array loops are compiled, and the array idioms that they all share."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from geodb.arrays import compiled

Array = NDArray[Any]
# Inside kernels: a number of whichever width Numba infers, and one row of a structured array.
Number = Any
Record = Any
_Function = TypeVar("_Function", bound=Callable[..., Any])

# Reordering sums lets loops vectorise. Infinities and NaN keep their meaning.
_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: _Function) -> _Function:
    """Compile once to disk. Kernels release the GIL, so threads use every core."""
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # With nowhere to write, each process compiles for itself.
        dispatcher._cache = compiled.Cache(function)
    return cast(_Function, dispatcher)


def inline(function: _Function) -> _Function:
    """A step of a kernel, too small to pay for a call. It may not make or return an array.

    That spares it from counting references to its arguments, which can cost more than the step.
    """
    return cast(_Function, numba.njit(forceinline=True, **_OPTIONS | {"_nrt": False})(function))


def _prefetch(context: Any, array: Any, row: Any) -> tuple:
    """In a kernel, start to bring a row of an array into the processor's cache. Any row is safe."""

    def emit(target: Any, builder: Any, signature: Any, arguments: Any) -> None:
        given = target.make_array(array)(target, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(given.strides, 0))
        address = cgutils.pointer_add(builder, given.data, offset, cgutils.voidptr_t)
        values = [address, *map(cgutils.int32_t, (0, 3, 1))]  # to read, soon, data
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), values
        )

    return numba.void(array, numba.int64), emit


prefetch: Any = intrinsic(_prefetch)


def offsets(lengths: Array | list[int]) -> Array:
    """Where each run starts when runs of these lengths are laid end to end, then the total."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def run_of(starts: Array) -> Array:
    """For each element, the number of the run that holds it."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def take_runs(starts: Array, chosen: Array) -> tuple[Array, Array]:
    """The offsets of the chosen runs laid end to end, and the index of each of their elements."""
    lengths = starts[1:][chosen] - starts[:-1][chosen]
    new = offsets(lengths)
    return new, np.arange(new[-1]) + np.repeat(starts[:-1][chosen] - new[:-1], lengths)


def split_bytes(buffer: Array, starts: Array) -> list[bytes]:
    """The bytes of each run of an array's rows."""
    data = buffer.tobytes()
    bounds = (starts * (len(data) // max(len(buffer), 1))).tolist()
    return [data[a:b] for a, b in zip(bounds, bounds[1:], strict=False)]  # noqa: RUF007


@inline
def sort_small(order: Array, key: Array, count: int) -> None:
    """Put 0..count-1 into `order` by rising key, and ties in their own order.

    Each key counts those before it. On a few dozen, that beats any sort that branches.
    """
    for i in range(count):
        own, place = _sortable(key[i]), np.int32(0)
        for j in range(count):
            place = np.int32(place + (_sortable(key[j]) < np.int32(own + (j < i))))
        order[place] = i


@inline
def _sortable(value: Number) -> Number:
    """An integer that rises with a float, and is in order even if that is not a number."""
    bits: Any = np.float32(value).view(np.int32)
    return np.int32(bits ^ (bits >> 31 & 0x7FFFFFFF))


@inline
def quick_log(value: Number) -> Number:
    """The logarithm of a positive number to 0.0002, from its bits. Loops over it vectorise."""
    bits: Any = np.float32(value).view(np.int32)
    fraction = np.float32(bits & 0x7FFFFF) * np.float32(2.0**-23)
    bend = np.float32(0.43807) + fraction * (np.float32(-0.23669) + fraction * np.float32(0.08031))
    log2 = np.float32((bits >> 23) - 127) + fraction + fraction * (np.float32(1) - fraction) * bend
    return log2 * np.float32(0.69314718)


@inline
def quick_exp(value: Number) -> Number:
    """The exponential to 0.02%, for values up to 80."""
    power = max(np.float32(value), np.float32(-80)) * np.float32(1.44269504) + np.float32(127)
    whole = np.int32(power)
    fraction = power - np.float32(whole)
    bend = np.float32(0.69543) + fraction * (np.float32(0.22694) + fraction * np.float32(0.07738))
    scale: Any = np.int32(whole << 23).view(np.float32)
    return scale * (np.float32(1) + fraction * bend)
