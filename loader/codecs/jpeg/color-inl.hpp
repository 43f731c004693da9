// Included once for each Highway target, so the guard toggles.
#if defined(LOADERD_JPEG_COLOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOADERD_JPEG_COLOR_INL
#undef LOADERD_JPEG_COLOR_INL
#else
#define LOADERD_JPEG_COLOR_INL
#endif

#include "loader/codecs/jpeg/arithmetic.hpp"
#include "loader/codecs/jpeg/kernels.hpp"
#include "loader/codecs/jpeg/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace loaderd::jpeg::HWY_NAMESPACE {

// A vector's worth of pixels in 16 bits. Upsampling treats the two kinds differently.
struct Pixels {
  ShortVector even, odd;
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
  const hn::RebindToUnsigned<decltype(kShorts)> d;
  const auto pairs = hn::BitCast(d, hn::LoadU(kBytes, samples));
  return {hn::BitCast(kShorts, pairs & hn::Set(d, 0xFF)) - hn::Set(kShorts, center),
          hn::BitCast(kShorts, hn::ShiftRight<8>(pairs)) - hn::Set(kShorts, center)};
}

// Centred chroma for the pixels from twice `column` on.
template <int kLumaRows>
HWY_INLINE Pixels upsample_pixels(const uint8_t* near, const uint8_t* far, int column) {
  const auto blend_rows = [&](int x) HWY_ATTR {
    const hn::Rebind<uint8_t, decltype(kShorts)> d;
    const ShortVector nearer = hn::PromoteTo(kShorts, hn::LoadU(d, near + x));
    const ShortVector farther =
        kLumaRows == 2 ? hn::PromoteTo(kShorts, hn::LoadU(d, far + x)) : nearer;
    return nearer + nearer + (nearer + farther);
  };
  const ShortVector own = blend_rows(column);
  const ShortVector thrice = own + own + own;
  const auto blend_columns = [&](int parity, int neighbour) HWY_ATTR {
    const int16_t bias = upsampling_bias(kLumaRows, parity) - (kSampleCenter << 4);
    return hn::ShiftRight<4>(thrice + blend_rows(neighbour) + hn::Set(kShorts, bias));
  };
  return {blend_columns(0, column - 1), blend_columns(1, column + 1)};
}

template <int kLumaColumns, int kLumaRows>
HWY_INLINE void convert_sampled_row(ColorSources sources, int width, PlaneRow rgb) {
  static constexpr BytePattern kInterleave{0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15};
  for (int x = 0; x < width; x += kVectorBytes) {
    const auto chroma = [&](int index) HWY_ATTR {
      const uint8_t* const near = sources.near_chroma[index];
      return kLumaColumns == 1 ? load_pixels(near + x, kSampleCenter)
                               : upsample_pixels<kLumaRows>(near, sources.far_chroma[index], x / 2);
    };
    const Pixels luma = load_pixels(sources.luma + x, 0);
    const Pixels cb = chroma(0);
    const Pixels cr = chroma(1);
    const auto store = [&](int channel, ShortVector even, ShortVector odd) HWY_ATTR {
      hn::StoreU(shuffle_bytes(pack_bytes(luma.even + even, luma.odd + odd), kInterleave), kBytes,
                 rgb[channel] + x);
    };
    store(0, scale_chroma<kRedPerCr>(cr.even), scale_chroma<kRedPerCr>(cr.odd));
    store(1, green_shift(cb.even, cr.even), green_shift(cb.odd, cr.odd));
    store(2, scale_chroma<kBluePerCb>(cb.even), scale_chroma<kBluePerCb>(cb.odd));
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
