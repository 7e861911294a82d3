"""The machine operations that Numba does not offer. LLVM has each for every processor."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

BLOCK = 64
"""The bytes that are classified at a time, one for each bit of a mask."""
_BLOCK, _WORD = ir.VectorType(ir.IntType(8), BLOCK), ir.IntType(64)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _load8(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(array, types.intp), generate


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(
            _address(context, builder, signature, arguments), cgutils.voidptr_t
        )
        flag = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], shape)
        builder.call(hint, [address, flag(0), flag(3), flag(1)])  # read, keep close, data
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


def _block_at(context: Any, builder: Any, signature: Any, arguments: Any, place: int) -> Any:
    array = context.make_array(signature.args[place])(context, builder, arguments[place])
    return builder.bitcast(builder.gep(array.data, [arguments[place + 1]]), _BLOCK.as_pointer())


def _copy_block(_: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = builder.load(_block_at(context, builder, signature, arguments, 0), align=1)
        builder.store(block, _block_at(context, builder, signature, arguments, 2), align=1)
        return context.get_dummy_value()

    return types.void(source, types.intp, target, types.intp), generate


def _fold_block(_: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def each(character: str) -> Any:
            return ir.Constant(_BLOCK, [ord(character)] * BLOCK)

        def within(block: Any, first: str, last: str) -> Any:
            above = builder.icmp_unsigned(">=", block, each(first))
            return builder.and_(above, builder.icmp_unsigned("<=", block, each(last)))

        raw = builder.load(_block_at(context, builder, signature, arguments, 0), align=1)
        lower = builder.or_(raw, each(" "))
        letters = builder.or_(within(lower, "a", "z"), within(raw, "0", "9"))
        signs = builder.or_(within(raw, "#", "$"), within(raw, "+", "+"))
        others = builder.or_(builder.icmp_signed("<", raw, each("\0")), signs)
        folded = builder.select(letters, lower, each(" "))
        builder.store(folded, _block_at(context, builder, signature, arguments, 2), align=1)
        masks = [builder.bitcast(mask, _WORD) for mask in (letters, others)]
        return context.make_tuple(builder, signature.return_type, masks)

    return types.UniTuple(types.uint64, 2)(source, types.intp, target, types.intp), generate


def _ones(_: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, given: builder.ctpop(given[0])


def _lowest(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.uint64), generate


ones: Callable[[Any], int] = intrinsic(_ones)
"""How many bits are set."""

lowest: Callable[[Any], int] = intrinsic(_lowest)
"""The place of the lowest set bit, or 64."""

copy_block: Callable[[Any, int, Any, int], None] = intrinsic(_copy_block)
"""``copy_block(source, i, target, j)``: `BLOCK` bytes."""

fold_block: Callable[[Any, int, Any, int], tuple[np.uint64, np.uint64]] = intrinsic(_fold_block)
"""The same, with ASCII letters and digits in lower case and a space for every other byte.

Returns a bit for each of those, and a bit for each other byte that may be part of a word.
"""

load8: Callable[[Any, Any], np.uint64] = intrinsic(_load8)
"""``load8(data, i)``: the eight bytes from ``data[i]`` on, as one little-endian integer."""

prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
"""``prefetch(array, i)``: start bringing the flat element `i` into the cache."""
