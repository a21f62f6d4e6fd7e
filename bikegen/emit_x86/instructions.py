"""The instructions that kernels use: syntax (AT&T), effects, cost and CPU feature.

Costs lie between those of Ice Lake and Zen 4, so that one output suits both.
"""

from ..backend.code import Core, Form
from ..ir import Machine

CORE = Core(
    issue_width=5,
    units={"scalar": 4, "logic": 3, "shift": 2, "shuffle": 2, "clmul": 1, "load": 2, "store": 1},
    load_latency=6,
    window=12,
)

AVX2 = Machine(
    lane_bits=64,
    lanes=4,
    digit_bits=64,
    longest_leaf=12,
    fused_stages=3,
    logic=0.3,
    select=0.6,
    shift=0.5,
    shuffle=0.6,
    load=0.5,
    store=1.0,
    carryless=2.2,
    scalar=0.25,
    call=8,
    overlap=0.75,
    has_carryless=True,
    has_wide_multiply=False,
    has_popcount=True,
    has_byte_lookup=True,
    unroll=4,
)


def _scalar(mnemonic: str, latency: int = 1, commutative: bool = True) -> Form:
    syntax = f"{mnemonic} {{1}}, {{d}}"
    return Form(syntax, "scalar", latency, memory=1, commutative=commutative, tied=1)


def _vector(mnemonic: str, unit: str, commutative: bool = False) -> Form:
    return Form(f"{mnemonic} {{1}}, {{0}}, {{d}}", unit, 1, "avx2", 1, commutative)


# A format suffix names a register's width: e for 32 bits, y for 256.
FORMS = {
    "movzb": Form("movzbl {0}, {d:e}", "load", 0),
    "movzw": Form("movzwl {0}, {d:e}", "load", 0),
    "movl": Form("movl {0}, {d:e}", "load", 0),
    "load": Form("movq {0}, {d}", "load", 0, copies=True),
    "storel": Form("movl {1:e}, {0}", "store", 1),
    "store": Form("movq {1}, {0}", "store", 1),
    "mov": Form("movq {0}, {d}", "scalar", 1, memory=0),
    "lea": Form("leaq {0}, {d}", "scalar", 1),
    "xor": _scalar("xorq"),
    "and": _scalar("andq"),
    "or": _scalar("orq"),
    "add": _scalar("addq"),
    "sub": _scalar("subq", commutative=False),
    "imul": _scalar("imulq", latency=3),
    "shl": Form("shlq {1}, {d}", "scalar", 1, tied=1),
    "shr": Form("shrq {1}, {d}", "scalar", 1, tied=1),
    "sar": Form("sarq {1}, {d}", "scalar", 1, tied=1),
    "andn": Form("andnq {1}, {0}, {d}", "scalar", 1, "bmi1", memory=1),
    "rorx": Form("rorxq {1}, {0}, {d}", "scalar", 1, "bmi2", memory=0),
    "shrx": Form("shrxq {1}, {0}, {d}", "scalar", 1, "bmi2", memory=0),
    "popcnt": Form("popcntq {0}, {d}", "scalar", 3, "popcnt", memory=0),
    "vload": Form("vmovdqu {0}, {d}", "load", 1, "avx2", copies=True),
    "vstore": Form("vmovdqu {1}, {0}", "store", 1, "avx2"),
    "vmov": Form("vmovdqu {0}, {d}", "logic", 0, "avx2", memory=0),
    "vmovq": Form("vmovq {0}, {d}", "shuffle", 3, "avx2", memory=0),
    "vpbroadcastq": Form("vpbroadcastq {0}, {d}", "shuffle", 1, "avx2"),
    "vpxor": _vector("vpxor", "logic", commutative=True),
    "vpand": _vector("vpand", "logic", commutative=True),
    "vpor": _vector("vpor", "logic", commutative=True),
    "vpandn": _vector("vpandn", "logic"),
    "vpaddq": _vector("vpaddq", "logic", commutative=True),
    "vpsubq": _vector("vpsubq", "logic"),
    "vpcmpeqq": _vector("vpcmpeqq", "logic", commutative=True),
    "vpcmpgtq": _vector("vpcmpgtq", "shuffle"),
    "vpsllq": Form("vpsllq {1}, {0}, {d}", "shift", 1, "avx2"),
    "vpsrlq": Form("vpsrlq {1}, {0}, {d}", "shift", 1, "avx2"),
    "vpsllvq": _vector("vpsllvq", "shift"),
    "vpsrlvq": _vector("vpsrlvq", "shift"),
    "vblendvpd": Form("vblendvpd {0}, {1}, {2}, {d}", "shift", 2, "avx2", memory=1),
    "vpunpcklqdq": _vector("vpunpcklqdq", "shuffle"),
    "vpunpckhqdq": _vector("vpunpckhqdq", "shuffle"),
    "vpshufb": _vector("vpshufb", "shuffle"),
    "vpalignr": Form("vpalignr $8, {0}, {1}, {d}", "shuffle", 1, "avx2", memory=0),
    "vinserti128": Form("vinserti128 $1, {1}, {0:y}, {d}", "shuffle", 3, "avx2", memory=1),
    "vperm2i128": Form("vperm2i128 $0x21, {1}, {0}, {d}", "shuffle", 3, "avx2", memory=1),
    "vpermq": Form("vpermq {1}, {0}, {d}", "shuffle", 4, "avx2", memory=0),
    "vpermd": Form("vpermd {0}, {1}, {d}", "shuffle", 4, "avx2", memory=0),
    "vpclmulqdq": Form("vpclmulqdq {2}, {1}, {0}, {d}", "clmul", 5, "pclmulqdq", memory=1),
}

FEATURES = frozenset(form.feature for form in FORMS.values() if form.feature)
