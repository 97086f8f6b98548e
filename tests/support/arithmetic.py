"""Wider vectors round differently, which would make a seeded run another draw on another CPU.

These variables hold the pinned libraries to AVX2. Other versions must not inherit them: NumPy 2.5
crashes in a product of doubles when its OpenBLAS is told that an AMD CPU with AVX-512 is Haswell.
"""

SAME_ARITHMETIC = {
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL",
}
