"""Compares a row of ranks, or a value, with 64 others at once.

A block is a C-ordered array of columns × 64 rows. Compiled, each step is one vector instruction, which LLVM
splits to suit the processor. The Python bodies say what they compute, and run where Numba is switched off.
The instructions take plain addresses, so that they depend on nothing of how Numba represents an array.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, overload, type_callable

from fastcompare._kernels.jit import BORROWER_OPTIONS

SHIFT = 6
WIDTH = 1 << SHIFT


def no_worse(blocks: Any, block: Any, row: Any, first: Any, stop: Any) -> Any:
    """Return a bit for each slot of an int32 block that is at most `row` in columns `first` to `stop`."""
    slots = (blocks[block, first:stop] <= row[first:stop, None]).all(axis=0)
    return np.packbits(slots, bitorder="little").view("<u8")[0]


def deepest_no_worse(blocks: Any, block: Any, rows: Any, row: Any, n_slots: Any) -> Any:
    """Return the greatest last column among the first slots of an int16 block, or 0 if none counts.

    A slot counts if it is at most `rows[row]` in all the other columns.
    """
    slots = blocks[block, :, :n_slots]
    return int(slots[-1, (slots[:-1] <= rows[row, :, None]).all(axis=0)].max(initial=0))


def count_below(values: Any, first: Any, stop: Any, lanes: Any, counts: Any) -> None:
    """For 64 float32 values from `lanes`, count the smaller ones from `first` to `stop`, as int32."""
    counts[lanes : lanes + WIDTH] = (values[first:stop, None] < values[lanes : lanes + WIDTH]).sum(axis=0)


def less_and_greater(values: Any, first: Any, value: Any) -> Any:
    """Return two sets of bits for 64 float64 values from `first`: those below `value`, and those above."""
    lanes = values[first : first + WIDTH]
    return tuple(
        np.packbits(bits, bitorder="little").view("<u8")[0] for bits in (lanes < value, lanes > value)
    )


def highest_bit(bits: np.uint64) -> int:
    """Return the position of the highest bit that is set."""
    return int(bits).bit_length() - 1


def bits_of(value: float) -> np.int64:
    """Return a float64's bits. Compiled, this spares the time that `view` takes to compile."""
    return np.float64(value).view(np.int64)


def from_bits(bits: int | np.int64) -> float:
    """Return the float64 that has these bits."""
    return np.int64(bits).view(np.float64)


@overload(no_worse, jit_options=BORROWER_OPTIONS, strict=False)
def _compiled_no_worse(*argument_types: Any) -> Any:
    return lambda blocks, block, row, first, stop: _no_worse_at(
        blocks.ctypes.data, block * blocks.shape[1], row.ctypes.data, first, stop
    )


@overload(deepest_no_worse, jit_options=BORROWER_OPTIONS, strict=False)
def _compiled_deepest_no_worse(*argument_types: Any) -> Any:
    return lambda blocks, block, rows, row, n_slots: _deepest_at(
        blocks.ctypes.data,
        block * blocks.shape[1],
        np.intp(rows.ctypes.data) + row * rows.strides[0],
        rows.shape[1],
        n_slots,
    )


@overload(count_below, jit_options=BORROWER_OPTIONS, strict=False)
def _compiled_count_below(*argument_types: Any) -> Any:
    return lambda values, first, stop, lanes, counts: _count_below_at(
        values.ctypes.data, first, stop, lanes, counts.ctypes.data
    )


@overload(less_and_greater, jit_options=BORROWER_OPTIONS, strict=False)
def _compiled_less_and_greater(*argument_types: Any) -> Any:
    return lambda values, first, value: _less_and_greater_at(values.ctypes.data, first, value)


type_callable(highest_bit)(lambda context: lambda bits: types.int64)


@lower_builtin(highest_bit, types.uint64)
def _lower_highest_bit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.sub(args[0].type(63), builder.ctlz(args[0], ir.IntType(1)(1)))


type_callable(bits_of)(lambda context: lambda value: types.int64)
type_callable(from_bits)(lambda context: lambda bits: types.float64)


@lower_builtin(bits_of, types.float64)
@lower_builtin(from_bits, types.int64)
def _lower_bitcast(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.bitcast(args[0], context.get_value_type(signature.return_type))


def _repeated(builder: Any, value: Any) -> Any:
    vector, lanes = ir.VectorType(value.type, WIDTH), ir.VectorType(ir.IntType(32), WIDTH)
    values = builder.insert_element(vector(None), value, lanes.element(0))
    return builder.shuffle_vector(values, values, lanes(None))


def _lanes(builder: Any, address: Any, first: Any, vector: Any) -> Any:
    """Return a pointer to a vector of the elements from `first`."""
    start = builder.gep(builder.inttoptr(address, vector.element.as_pointer()), [first])
    return builder.bitcast(start, vector.as_pointer())


def _fold(builder: Any, first: Any, stop: Any, initial: Any, step: Callable[[Any, Any], Any]) -> Any:
    """Write the loop `for j in range(first, stop): state = step(j, state)`, which runs at least once."""
    before, loop, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
    builder.branch(loop)
    builder.position_at_end(loop)
    j, state = builder.phi(first.type), builder.phi(initial.type)
    next_state, next_j = step(j, state), builder.add(j, j.type(1), flags=["nsw"])
    for variable, at_first, at_next in ((j, first, next_j), (state, initial, next_state)):
        variable.add_incoming(at_first, before)
        variable.add_incoming(at_next, loop)
    builder.cbranch(builder.icmp_signed("<", next_j, stop), loop, after)
    builder.position_at_end(after)
    return next_state


class _Block:
    """Writes the instructions that compare a row with the block that starts `offset` columns in."""

    def __init__(self, builder: Any, bits: int, blocks: Any, offset: Any, row: Any) -> None:
        self.builder, self.vector = builder, ir.VectorType(ir.IntType(bits), WIDTH)
        self.columns = builder.gep(builder.inttoptr(blocks, self.vector.as_pointer()), [offset])
        self.row = builder.inttoptr(row, self.vector.element.as_pointer())

    def column(self, j: Any) -> Any:
        return self.builder.load(self.builder.gep(self.columns, [j], inbounds=True), align=2)

    def are_no_worse(self, first: Any, stop: Any, initial: Any) -> Any:
        """Compare one or more columns. A slot that is negative in `initial` counts as worse.

        The loop gathers the signs of the differences, which is cheaper than turning each into bits.
        """
        builder = self.builder

        def add_signs(j: Any, signs: Any) -> Any:
            value = _repeated(builder, builder.load(builder.gep(self.row, [j], inbounds=True)))
            return builder.or_(signs, builder.sub(value, self.column(j)))

        return builder.icmp_signed(">=", _fold(builder, first, stop, initial, add_signs), self.vector(None))


@intrinsic
def _no_worse_at(context: Any, blocks: Any, offset: Any, row: Any, first: Any, stop: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        *place, first, stop = args
        block = _Block(builder, 32, *place)
        return builder.bitcast(block.are_no_worse(first, stop, block.vector(None)), ir.IntType(WIDTH))

    return types.uint64(blocks, types.intp, row, types.intp, types.intp), generate


@intrinsic
def _deepest_at(context: Any, blocks: Any, offset: Any, row: Any, m: Any, n_slots: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        *place, m, n_slots = args
        block = _Block(builder, 16, *place)
        vector = block.vector
        slots_left = builder.sub(
            _repeated(builder, builder.trunc(n_slots, vector.element)), vector([*range(1, WIDTH + 1)])
        )
        depths = builder.select(block.are_no_worse(m.type(0), m, slots_left), block.column(m), vector(None))
        greatest = builder.module.declare_intrinsic(
            f"llvm.vector.reduce.umax.v{WIDTH}i16", fnty=ir.FunctionType(vector.element, [vector])
        )
        return builder.zext(builder.call(greatest, [depths]), ir.IntType(64))

    return types.int64(blocks, types.intp, row, types.intp, types.intp), generate


@intrinsic
def _count_below_at(context: Any, values: Any, first: Any, stop: Any, lanes: Any, counts: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, first, stop, lanes, counts = args
        floats, integers = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)
        singles = builder.inttoptr(values, floats.element.as_pointer())
        others = builder.load(_lanes(builder, values, lanes, floats), align=4)

        def count(j: Any, below: Any) -> Any:
            value = _repeated(builder, builder.load(builder.gep(singles, [j])))
            return builder.add(below, builder.zext(builder.fcmp_ordered("<", value, others), integers))

        below = _fold(builder, first, stop, integers(None), count)
        builder.store(below, _lanes(builder, counts, lanes, integers), align=4)
        return context.get_dummy_value()

    return types.void(values, types.intp, types.intp, types.intp, counts), generate


@intrinsic
def _less_and_greater_at(context: Any, values: Any, first: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, first, value = args
        pair = (
            builder.load(_lanes(builder, values, first, ir.VectorType(value.type, WIDTH)), align=8),
            _repeated(builder, value),
        )
        bits = [builder.bitcast(builder.fcmp_ordered(order, *pair), ir.IntType(WIDTH)) for order in "<>"]
        return context.make_tuple(builder, signature.return_type, bits)

    return types.UniTuple(types.uint64, 2)(values, types.intp, types.float64), generate
