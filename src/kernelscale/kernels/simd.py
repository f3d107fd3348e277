"""A vector type for Numba, so that inner loops control register use.

A vector holds `VECTOR_BYTES` of floats, and supports `+ - * /`, `abs` and the functions below. They emit
LLVM's generic vector instructions, which it lowers to AVX-512, AVX2, NEON or another instruction set.
Offsets count elements from the start of a C-contiguous array, and are not checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

# A vector is four registers, which hides instruction latency. Loops with many live values use short vectors,
# so that nothing spills: AVX-512 has 32 registers of 64 bytes, AVX2 16 of 32.
_HAS_AVX512 = not config.CPU_NAME and binding.get_host_cpu_features().get("avx512f", False)
VECTOR_BYTES, SHORT_VECTOR_BYTES = (256, 256) if _HAS_AVX512 else (128, 64)

MAX_TAG_COUNT = 8192
TRANSPOSE_SIZE = 8  # the row and column count of the block in `transpose`

_CACHE_LINE_BYTES = 64
_INT = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any, byte_count: int = VECTOR_BYTES) -> None:
        self.dtype = dtype
        self.lane_count = byte_count * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype} x {self.lane_count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, data_model_manager: Any, vector: Vector) -> None:
        element = data_model_manager.lookup(vector.dtype).get_value_type()
        super().__init__(data_model_manager, vector, ir.VectorType(element, vector.lane_count))


def _emit_address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


def _emit_load(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, count: int) -> Any:
    address = _emit_address(context, builder, array_type, array, offset)
    vector = ir.VectorType(context.get_value_type(array_type.dtype), count)
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=1, typ=vector)


def _emit_store(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, vector: Any) -> None:
    address = _emit_address(context, builder, array_type, array, offset)
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)


def _emit_splat(builder: Any, scalar: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, count)(ir.Undefined), scalar, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, count)(None))


def _make_constant(vector_type: Any, value: float) -> Any:
    return vector_type([value] * vector_type.count)


def _emit_call(builder: Any, name: str, *vectors: Any) -> Any:
    vector = vectors[0].type
    signature = ir.FunctionType(vector, [vector] * len(vectors))
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), vectors)


@intrinsic
def disable_unrolling(_: Any) -> Any:
    """Stop LLVM from unrolling the loops of the calling function, whose vectors already fill the registers.

    Unrolled, they spill to the stack, at a cost that depends on the stack address of the process.
    """
    return types.none(), lambda _, builder, *__: builder.function.attributes.add("optsize")


def _define_constructors(byte_count: int) -> tuple[Any, ...]:
    @intrinsic
    def count_lanes(_: Any, array: Any) -> Any:
        """The number of elements of `array` per vector."""
        count = Vector(array.dtype, byte_count).lane_count
        return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)

    @intrinsic
    def load(_: Any, array: Any, offset: Any) -> Any:
        vector = Vector(array.dtype, byte_count)

        def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
            return _emit_load(context, builder, array, args[0], args[1], vector.lane_count)

        return vector(array, types.intp), codegen

    @intrinsic
    def broadcast(_: Any, array: Any, offset: Any) -> Any:
        """The element of `array` at `offset`, in every lane."""
        vector = Vector(array.dtype, byte_count)

        def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
            return _emit_splat(
                builder, builder.load(_emit_address(context, builder, array, *args)), vector.lane_count
            )

        return vector(array, types.intp), codegen

    @intrinsic
    def splat(_: Any, array: Any, value: Any) -> Any:
        """`value` in every lane, in the dtype of `array`."""
        vector = Vector(array.dtype, byte_count)

        def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
            return _emit_splat(builder, args[1], vector.lane_count)

        return vector(array, array.dtype), codegen

    return count_lanes, load, broadcast, splat


count_lanes, load, broadcast, splat = _define_constructors(VECTOR_BYTES)
count_short_lanes, load_short, broadcast_short, splat_short = _define_constructors(SHORT_VECTOR_BYTES)


@intrinsic
def load_float64(_: Any, array: Any, offset: Any) -> Any:
    """A float64 vector, from an array of either precision."""
    vector = Vector(types.float64)

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
        values = _emit_load(context, builder, array, args[0], args[1], vector.lane_count)
        return builder.fpext(values, context.get_value_type(vector))

    return vector(array, types.intp), codegen


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def codegen(context: Any, builder: Any, _: Any, args: Any) -> None:
        _emit_store(context, builder, array, *args)

    return types.none(array, types.intp, vector), codegen


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start loading the cache lines of one vector."""

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = builder.bitcast(_emit_address(context, builder, array, *args), cgutils.voidptr_t)
        signature = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        for start in range(0, VECTOR_BYTES, _CACHE_LINE_BYTES):
            builder.call(function, [builder.gep(address, [_INT(start)]), _INT(0), _INT(3), _INT(1)])

    return types.none(array, types.intp), codegen


@intrinsic
def transpose(_: Any, source: Any, rows: Any, column: Any, destination: Any, offset: Any) -> Any:
    """Write the columns of source[rows[:TRANSPOSE_SIZE], column : column + TRANSPOSE_SIZE] to consecutive
    rows of `destination`, from `offset`. Both arrays are 2-D.
    """
    half_width = TRANSPOSE_SIZE // 2
    # Interleaving the first half of the vectors with the second transposes in log₂ rounds.
    permutation = [index // 2 + index % 2 * TRANSPOSE_SIZE for index in range(2 * TRANSPOSE_SIZE)]
    masks = [
        ir.VectorType(_INT, TRANSPOSE_SIZE)(part)
        for part in (permutation[:TRANSPOSE_SIZE], permutation[TRANSPOSE_SIZE:])
    ]

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> None:
        source_stride, destination_stride = (
            builder.extract_value(context.make_array(array_type)(context, builder, array).shape, 1)
            for array_type, array in ((source, args[0]), (destination, args[3]))
        )
        vectors = []
        for index in range(TRANSPOSE_SIZE):
            row = builder.load(_emit_address(context, builder, rows, args[1], _INT(index)))
            start = builder.add(builder.mul(row, source_stride), args[2])
            vectors.append(_emit_load(context, builder, source, args[0], start, TRANSPOSE_SIZE))
        for _ in range(int(math.log2(TRANSPOSE_SIZE))):
            pairs = zip(vectors[:half_width], vectors[half_width:], strict=True)
            vectors = [builder.shuffle_vector(*pair, mask) for pair in pairs for mask in masks]
        for index, vector in enumerate(vectors):
            start = builder.add(args[4], builder.mul(destination_stride.type(index), destination_stride))
            _emit_store(context, builder, destination, args[3], start, vector)

    return types.none(source, rows, types.intp, destination, types.intp), codegen


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused if the processor supports it."""
    return a(a, a, a), lambda _, builder, __, args: _emit_call(builder, "fmuladd", *args)


@intrinsic
def copysign(_: Any, magnitude: Any, sign: Any) -> Any:
    return sign(sign, sign), lambda _, builder, __, args: _emit_call(builder, "copysign", *args)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return a(a, a), lambda _, builder, __, args: builder.select(builder.fcmp_ordered(">", *args), *args)


@intrinsic
def tag_lanes(_: Any, a: Any, offset: Any) -> Any:
    """Overwrite each lane's low bits with `offset`: a multiple of the lane count, below `MAX_TAG_COUNT`."""

    def codegen(_: Any, builder: Any, __: Any, args: Any) -> Any:
        integer_type = ir.VectorType(ir.IntType(a.dtype.bitwidth), a.lane_count)
        tags = _emit_splat(builder, builder.trunc(args[1], integer_type.element), a.lane_count)
        high_bits = builder.and_(
            builder.bitcast(args[0], integer_type), _make_constant(integer_type, -MAX_TAG_COUNT)
        )
        return builder.bitcast(builder.or_(high_bits, tags), args[0].type)

    return a(a, types.intp), codegen


@intrinsic
def get_argmax_tag(_: Any, a: Any) -> Any:
    """The tag of the largest lane, plus that lane's index."""

    def codegen(_: Any, builder: Any, __: Any, args: Any) -> Any:
        integer_type = ir.VectorType(ir.IntType(a.dtype.bitwidth), a.lane_count)
        tagged_vector = builder.or_(
            builder.bitcast(args[0], integer_type), integer_type(list(range(a.lane_count)))
        )
        vector = builder.bitcast(tagged_vector, args[0].type)
        while (half_width := vector.type.count // 2) > 0:
            masks = (
                ir.VectorType(_INT, half_width)(list(range(first, first + half_width)))
                for first in (0, half_width)
            )
            half_vectors = [builder.shuffle_vector(vector, vector, mask) for mask in masks]
            vector = builder.select(builder.fcmp_ordered(">", *half_vectors), *half_vectors)
        bits = builder.bitcast(builder.extract_element(vector, _INT(0)), ir.IntType(a.dtype.bitwidth))
        return builder.zext(builder.and_(bits, bits.type(MAX_TAG_COUNT - 1)), ir.IntType(64))

    return types.intp(a), codegen


@intrinsic
def exp2(_: Any, x: Any) -> Any:
    """2**x for x <= 0, within two ulps.

    It is 2**round(x), written directly into the exponent bits, times a Taylor series of the remainder.
    Negligible results are flushed to zero, because subnormal numbers slow down subsequent arithmetic.
    """
    bits = x.dtype.bitwidth
    mantissa_bits, degree, min_exponent = (23, 6, -80.0) if bits == 32 else (52, 12, -800.0)

    def codegen(_: Any, builder: Any, __: Any, args: Any) -> Any:
        (power,) = args
        float_type, integer_type = power.type, ir.VectorType(ir.IntType(bits), x.lane_count)
        # Adding `rounding_constant` stores round(x) in the low bits of the mantissa.
        rounding_constant = _make_constant(float_type, 1.5 * 2.0**mantissa_bits)
        shifted_vector = builder.fadd(power, rounding_constant)
        remainder = builder.fsub(power, builder.fsub(shifted_vector, rounding_constant))
        terms = [_make_constant(float_type, math.log(2) ** k / math.factorial(k)) for k in range(degree + 1)]
        series = terms.pop()
        for term in reversed(terms):
            series = _emit_call(builder, "fmuladd", series, remainder, term)
        exponent = builder.shl(
            builder.bitcast(shifted_vector, integer_type), _make_constant(integer_type, mantissa_bits)
        )
        result = builder.bitcast(builder.add(builder.bitcast(series, integer_type), exponent), float_type)
        is_significant = builder.fcmp_ordered(">", power, _make_constant(float_type, min_exponent))
        return builder.select(is_significant, result, _make_constant(float_type, 0.0))

    return x(x), codegen


def _define_operator(operation: Callable[..., Any], arity: int, emit: Callable[..., Any]) -> None:
    """Lowered in place: an `overload` would compile a function for each operator and vector type."""

    @type_callable(operation)
    def infer_type(_: Any) -> Any:
        if arity == 1:
            return lambda a: a if isinstance(a, Vector) else None
        return lambda a, b: a if isinstance(a, Vector) and a == b else None

    lower_builtin(operation, *[Vector] * arity)(lambda _, builder, __, args: emit(builder, *args))


_define_operator(abs, 1, lambda builder, a: _emit_call(builder, "fabs", a))
_define_operator(operator.add, 2, ir.IRBuilder.fadd)
_define_operator(operator.sub, 2, ir.IRBuilder.fsub)
_define_operator(operator.mul, 2, ir.IRBuilder.fmul)
_define_operator(operator.truediv, 2, ir.IRBuilder.fdiv)
