"""What a Llama layer does between its matrix products, compiled. All numbers are float32.

Each product sweeps the processor's caches clean, so the torch operations after it would all start cold, at
some 30 µs each. Those made a fifth of the target's pass, and half of a small draft's.
"""

import math
from collections.abc import Callable
from ctypes import c_float, c_int64, c_void_p
from functools import cache
from struct import pack, unpack
from typing import NamedTuple

from specviz.engines.torch.running.tuned.native import compile_functions

LANES = 4
"""Sizes, and half of a head's, must be multiples of this."""
_V = f"<{LANES} x float>"
_WIDE = "<16 x float>"


class Between(NamedTuple):
    norm: Callable[..., None]
    """(x, weight, out, rows, size, eps): the RMS norm of each row."""
    turn: Callable[..., None]
    """(heads, cos, sin, norms or 0, keys, values, tokens, queries, shared, head size, capacity, eps)

    Norms and rotates each query in place, and writes the keys and values to their slots.
    """
    gate: Callable[..., None]
    """(x, out, rows, size): silu of each row's first half, times its second. `size` is a multiple of 16."""
    narrow: Callable[..., None]
    """(x, out, count): rounds to bfloat16."""


def _loop(i: str, end: str, step: int, body: str) -> str:
    """Write LLVM for `for i in range(0, end, step): body`. The body runs at least once."""
    return f"""
    br label %{i}.before
{i}.before:
    br label %{i}.body
{i}.body:
    %{i} = phi i64 [0, %{i}.before], [%{i}.next, %{i}.again]
    {body}
    br label %{i}.again
{i}.again:
    %{i}.next = add i64 %{i}, {step}
    %{i}.more = icmp slt i64 %{i}.next, {end}
    br i1 %{i}.more, label %{i}.body, label %{i}.after
{i}.after:"""


def _at(name: str, base: str, index: str, stride: str = "1") -> str:
    """Write LLVM that sets `name` to the address of `base[index * stride]`."""
    return (
        f"\n%{name}.i = mul i64 {index}, {stride}\n%{name} = getelementptr float, ptr {base}, i64 %{name}.i\n"
    )


def _load(name: str, base: str, index: str, kind: str = _V) -> str:
    """Write LLVM that loads `name` from `base[index]` onwards."""
    return _at(f"{name}.at", base, index) + f"%{name} = load {kind}, ptr %{name}.at, align 4\n"


def _store(name: str, base: str, index: str, kind: str = _V) -> str:
    return _at(f"{name}.to", base, index) + f"store {kind} %{name}, ptr %{name}.to, align 4\n"


def _all(number: float) -> str:
    """LLVM writes a float as the double that equals it."""
    return f"splat (float 0x{pack('>d', unpack('f', pack('f', number))[0]).hex()})"


def _norm() -> str:
    squares = f"""{_load("a", "%from", "%i")} %so.far = load {_V}, ptr %sum
        %square = fmul {_V} %a, %a
        %more = fadd {_V} %so.far, %square
        store {_V} %more, ptr %sum"""
    scaled = f"""{_load("b", "%from", "%j")} {_load("w", "%weight", "%j")} %unit = fmul {_V} %b, %scales
        %y = fmul {_V} %unit, %w {_store("y", "%to", "%j")}"""
    row = f"""{_at("from", "%x", "%r", "%size")} {_at("to", "%out", "%r", "%size")}
        store {_V} zeroinitializer, ptr %sum {_loop("i", "%size", LANES, squares)}
        %sums = load {_V}, ptr %sum
        %total = call reassoc float @llvm.vector.reduce.fadd.v{LANES}f32(float 0.0, {_V} %sums)
        %count = sitofp i64 %size to float
        %mean = fdiv float %total, %count
        %padded = fadd float %mean, %eps
        %root = call float @llvm.sqrt.f32(float %padded)
        %scale = fdiv float 1.0, %root
        %first = insertelement {_V} poison, float %scale, i32 0
        %scales = shufflevector {_V} %first, {_V} poison, <{LANES} x i32> zeroinitializer
        {_loop("j", "%size", LANES, scaled)}"""
    return f"""define void @norm(ptr %x, ptr %weight, ptr %out, i64 %rows, i64 %size, float %eps) #0 {{
        %sum = alloca {_V} {_loop("r", "%rows", 1, row)} ret void }}"""


def _turn() -> str:
    pair = f"""%j = add i64 %i, %half {_load("a", "%head", "%i")} {_load("b", "%head", "%j")}
        {_load("c", "%cosines", "%i")} {_load("s", "%sines", "%i")}
        %ac = fmul {_V} %a, %c
        %bs = fmul {_V} %b, %s
        %bc = fmul {_V} %b, %c
        %as = fmul {_V} %a, %s
        %u.turned = fsub {_V} %ac, %bs
        %v.turned = fadd {_V} %bc, %as
        %u = select i1 %is.value, {_V} %a, {_V} %u.turned
        %v = select i1 %is.value, {_V} %b, {_V} %v.turned
        {_store("u", "%to", "%i")} {_store("v", "%to", "%j")}"""
    head = f"""%number = add i64 %row, %h {_at("head", "%heads", "%number", "%size")}
        %is.query = icmp slt i64 %h, %queries
        %is.value = icmp sge i64 %h, %turning
        %skipped = select i1 %is.value, i64 %turning, i64 %queries
        %own = sub i64 %h, %skipped
        %earlier = mul i64 %own, %capacity
        %slot = add i64 %earlier, %t
        %cache = select i1 %is.value, ptr %values, ptr %keys {_at("cached", "%cache", "%slot", "%size")}
        %to = select i1 %is.query, ptr %head, ptr %cached
        %as.it.is = or i1 %no.norms, %is.value
        br i1 %as.it.is, label %normed, label %norming
    norming: {_at("weight", "%norms", "%h", "%size")}
        call void @norm(ptr %head, ptr %weight, ptr %head, i64 1, i64 %size, float %eps)
        br label %normed
    normed: {_loop("i", "%half", LANES, pair)}"""
    token = f"""%row = mul i64 %t, %all {_at("cosines", "%cos", "%t", "%half")}
        {_at("sines", "%sin", "%t", "%half")}
        {_loop("h", "%all", 1, head)}"""
    return f"""define void @turn(ptr %heads, ptr %cos, ptr %sin, ptr %norms, ptr %keys, ptr %values,
            i64 %tokens, i64 %queries, i64 %shared, i64 %size, i64 %capacity, float %eps) #0 {{
        %half = lshr i64 %size, 1
        %turning = add i64 %queries, %shared
        %all = add i64 %turning, %shared
        %no.norms = icmp eq ptr %norms, null {_loop("t", "%tokens", 1, token)} ret void }}"""


def _gate() -> str:
    """exp(-g) is 2^n × exp(r), with r so small that eight terms of its series are exact in float32."""
    series = f"%p7 = fadd {_WIDE} zeroinitializer, {_all(1 / math.factorial(7))}\n" + "".join(
        f"%m{n} = fmul {_WIDE} %p{n + 1}, %r\n%p{n} = fadd {_WIDE} %m{n}, {_all(1 / math.factorial(n))}\n"
        for n in reversed(range(7))
    )
    high = 0.693359375
    each = f"""%j = add i64 %i, %size {_load("g", "%from", "%i", _WIDE)} {_load("up", "%from", "%j", _WIDE)}
        %minus = fneg {_WIDE} %g
        %under = call {_WIDE} @llvm.minnum.v16f32({_WIDE} %minus, {_WIDE} {_all(87)})
        %e = call {_WIDE} @llvm.maxnum.v16f32({_WIDE} %under, {_WIDE} {_all(-87)})
        %twos = fmul {_WIDE} %e, {_all(1 / math.log(2))}
        %n = call {_WIDE} @llvm.rint.v16f32({_WIDE} %twos)
        %most = fmul {_WIDE} %n, {_all(high)}
        %rest = fmul {_WIDE} %n, {_all(math.log(2) - high)}
        %nearly = fsub {_WIDE} %e, %most
        %r = fsub {_WIDE} %nearly, %rest
        {series}
        %whole = fptosi {_WIDE} %n to <16 x i32>
        %biased = add <16 x i32> %whole, splat (i32 127)
        %bits = shl <16 x i32> %biased, splat (i32 23)
        %power = bitcast <16 x i32> %bits to {_WIDE}
        %exp = fmul {_WIDE} %p0, %power
        %under.line = fadd {_WIDE} %exp, {_all(1)}
        %silu = fdiv {_WIDE} %g, %under.line
        %y = fmul {_WIDE} %silu, %up {_store("y", "%to", "%i", _WIDE)}"""
    row = f"""{_at("from", "%x", "%row", "%both")} {_at("to", "%out", "%row", "%size")}
        {_loop("i", "%size", 16, each)}"""
    return f"""define void @gate(ptr %x, ptr %out, i64 %rows, i64 %size) #0 {{
        %both = shl i64 %size, 1 {_loop("row", "%rows", 1, row)} ret void }}"""


def _narrow() -> str:
    each = f"""{_load("bits", "%x", "%i", "<16 x i32>")} %nudged = add <16 x i32> %bits, splat (i32 32768)
        %upper = lshr <16 x i32> %nudged, splat (i32 16)
        %y = trunc <16 x i32> %upper to <16 x i16>
        %to = getelementptr i16, ptr %out, i64 %i
        store <16 x i16> %y, ptr %to, align 2"""
    return f"""define void @narrow(ptr %x, ptr %out, i64 %count) #0 {{
        {_loop("i", "%count", 16, each)} ret void }}"""


@cache
def between() -> Between:
    address = [c_void_p]
    count = [c_int64]
    functions = compile_functions(
        "\n".join([_norm(), _turn(), _gate(), _narrow()]),
        norm=[*address * 3, *count * 2, c_float],
        turn=[*address * 6, *count * 5, c_float],
        gate=[*address * 2, *count * 2],
        narrow=[*address * 2, *count],
    )
    return Between(*functions)
