#pragma once

#include <hwy/targets.h>

// What the Highway target being compiled can do. They are macros because a file is compiled once
// for each target. A lower bit is a more capable target, so each also holds for those that a newer
// Highway adds, such as Zen 4 and Sapphire Rapids.

// Vectors of at least 256 bits, with fused multiplies and float16 conversion.
#define LOADERD_HAS_AVX2 (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2)
// The byte permutes, byte compression and double shifts of AVX-512 VBMI and VBMI2.
#define LOADERD_HAS_VBMI (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL && HWY_MAX_BYTES == 64)
// The dot products of AVX-512 VNNI, which Highway asks of the same targets.
#define LOADERD_HAS_VNNI LOADERD_HAS_VBMI
