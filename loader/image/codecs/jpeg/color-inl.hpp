// Included once for each Highway target, so the guard toggles.
#if defined(LOADERD_JPEG_COLOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOADERD_JPEG_COLOR_INL
#undef LOADERD_JPEG_COLOR_INL
#else
#define LOADERD_JPEG_COLOR_INL
#endif

#include "loader/image/codecs/jpeg/arithmetic.hpp"
#include "loader/image/codecs/jpeg/kernels.hpp"
#include "loader/image/codecs/jpeg/vectors-inl.hpp"

#if LOADERD_HAS_AVX2
HWY_BEFORE_NAMESPACE();
namespace loaderd::jpeg::HWY_NAMESPACE {

// A vector's worth of pixels in 16 bits: the lower and the upper eight of each 128-bit block.
struct Pixels {
  ShortVector lower, upper;
};

// The factor whose rounded 15-bit product with any chroma is that of `weight` less its whole part.
constexpr int16_t fraction_of(int weight) {
  const int fraction = weight - (1 << kColorShift);
  for (int factor = fraction / 2;; ++factor) {
    bool is_exact = true;
    for (int chroma = -kSampleCenter; chroma < kSampleCenter; ++chroma) {
      is_exact &= (factor * chroma + kColorBias / 2) >> (kColorShift - 1) ==
                  (fraction * chroma + kColorBias) >> kColorShift;
    }
    if (is_exact) return static_cast<int16_t>(factor);
  }
}

template <int kWeight>
HWY_INLINE ShortVector scale_chroma(ShortVector chroma) {
  constexpr int16_t kFraction = fraction_of(kWeight);
  return chroma + hn::MulFixedPoint15(chroma, hn::Set(kShorts, kFraction));
}

HWY_INLINE ShortVector green_shift(ShortVector cb, ShortVector cr) {
  static_assert(kGreenPerCb % 2 == 0 && kGreenPerCr % 2 == 0);
  const auto mix = [](ShortVector pairs) HWY_ATTR {
    const IntVector weights = hn::Set(kInts, pair_of(kGreenPerCb / 2, kGreenPerCr / 2));
    return hn::ShiftRight<kColorShift - 1>(
        add_dot_pairs(hn::Set(kInts, kColorBias / 2), pairs, weights));
  };
  return hn::ReorderDemote2To(kShorts, mix(hn::InterleaveLower(kShorts, cb, cr)),
                              mix(hn::InterleaveUpper(kShorts, cb, cr)));
}

HWY_INLINE Pixels load_pixels(const uint8_t* samples, int16_t center) {
  const ByteVector bytes = hn::LoadU(kBytes, samples);
  const ByteVector zero = hn::Zero(kBytes);
  return {
      hn::BitCast(kShorts, hn::InterleaveLower(kBytes, bytes, zero)) - hn::Set(kShorts, center),
      hn::BitCast(kShorts, hn::InterleaveUpper(kBytes, bytes, zero)) - hn::Set(kShorts, center)};
}

// Gives each 128-bit block its 8 chroma samples, after the one before them and before the next.
HWY_INLINE ByteVector spread_samples(const uint8_t* samples) {
  const ByteVector bytes = hn::LoadU(kBytes, samples - 1);
#if HWY_MAX_BYTES == 64
  return ByteVector{_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 1, 1, 2, 2, 3, 3, 4), bytes.raw)};
#else
  return ByteVector{_mm256_permute4x64_epi64(bytes.raw, _MM_SHUFFLE(2, 1, 1, 0))};
#endif
}

// Three times the first byte of each pair plus the second, and all that `kWeight` times.
template <int kWeight>
HWY_INLINE ShortVector blend_pairs(ByteVector pairs) {
  const ShortVector weights = hn::Set(kShorts, kWeight << 8 | 3 * kWeight);
#if HWY_MAX_BYTES == 64
  return ShortVector{_mm512_maddubs_epi16(pairs.raw, weights.raw)};
#else
  return ShortVector{_mm256_maddubs_epi16(pairs.raw, weights.raw)};
#endif
}

// Centred chroma for the pixels that lie over the samples from `near` on.
template <int kLumaRows>
HWY_INLINE Pixels upsample_pixels(const uint8_t* near, const uint8_t* far) {
  // Each pixel's nearer and farther sample.
  static constexpr BytePattern kLower{1, 0, 1, 2, 2, 1, 2, 3, 3, 2, 3, 4, 4, 3, 4, 5};
  static constexpr BytePattern kUpper{5, 4, 5, 6, 6, 5, 6, 7, 7, 6, 7, 8, 8, 7, 8, 9};
  constexpr int kCenter = kSampleCenter << 4;
  constexpr int32_t kBiases =
      pair_of(upsampling_bias(kLumaRows, 0) - kCenter, upsampling_bias(kLumaRows, 1) - kCenter);
  const ByteVector near_samples = spread_samples(near);
  const ByteVector far_samples = spread_samples(far);
  const auto blend = [&](const BytePattern& pairs) HWY_ATTR {
    const ByteVector nearer = shuffle_bytes(near_samples, pairs);
    const ShortVector sum =
        kLumaRows == 1 ? blend_pairs<4>(nearer)
                       : blend_pairs<3>(nearer) + blend_pairs<1>(shuffle_bytes(far_samples, pairs));
    return hn::ShiftRight<4>(sum + hn::BitCast(kShorts, hn::Set(kInts, kBiases)));
  };
  return {blend(kLower), blend(kUpper)};
}

template <int kLumaColumns, int kLumaRows>
HWY_INLINE void convert_sampled_row(ColorSources sources, int width, PlaneRow rgb) {
  for (int x = 0; x < width; x += kVectorBytes) {
    const auto chroma = [&](int index) HWY_ATTR {
      const uint8_t* const near = sources.near_chroma[index];
      const uint8_t* const far = sources.far_chroma[index];
      return kLumaColumns == 1 ? load_pixels(near + x, kSampleCenter)
                               : upsample_pixels<kLumaRows>(near + x / 2, far + x / 2);
    };
    const Pixels luma = load_pixels(sources.luma + x, 0);
    const Pixels cb = chroma(0);
    const Pixels cr = chroma(1);
    const auto store = [&](int channel, ShortVector lower, ShortVector upper) HWY_ATTR {
      hn::StoreU(pack_bytes(luma.lower + lower, luma.upper + upper), kBytes, rgb[channel] + x);
    };
    store(0, scale_chroma<kRedPerCr>(cr.lower), scale_chroma<kRedPerCr>(cr.upper));
    store(1, green_shift(cb.lower, cr.lower), green_shift(cb.upper, cr.upper));
    store(2, scale_chroma<kBluePerCb>(cb.lower), scale_chroma<kBluePerCb>(cb.upper));
  }
}

inline void convert_row(const Frame& frame, const ColorSources& sources, int width,
                        const PlaneRow& rgb) {
  if (frame.luma_columns == 1) return convert_sampled_row<1, 1>(sources, width, rgb);
  if (frame.luma_rows == 1) return convert_sampled_row<2, 1>(sources, width, rgb);
  convert_sampled_row<2, 2>(sources, width, rgb);
}

}  // namespace loaderd::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
