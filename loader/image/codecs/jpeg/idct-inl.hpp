// Included once for each Highway target, so the guard toggles.
#if defined(LOADERD_JPEG_IDCT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOADERD_JPEG_IDCT_INL
#undef LOADERD_JPEG_IDCT_INL
#else
#define LOADERD_JPEG_IDCT_INL
#endif

#include "loader/image/codecs/jpeg/arithmetic.hpp"
#include "loader/image/codecs/jpeg/kernels.hpp"
#include "loader/image/codecs/jpeg/vectors-inl.hpp"

#if LOADERD_HAS_AVX2
HWY_BEFORE_NAMESPACE();
namespace loaderd::jpeg::HWY_NAMESPACE {

// Each 128-bit block of a vector works on one block of the picture.
inline constexpr int kPairs = kBlockSide / 2;

constexpr int32_t pair_weights(int output, int pair) {
  return pair_of(idct_weight(output, kPairedFrequencies[2 * pair]),
                 idct_weight(output, kPairedFrequencies[2 * pair + 1]));
}

// For four columns, from the slices that hold them to one vector for each row.
HWY_INLINE void column_pass(int16_t* slices, const int16_t* quantizers,
                            IntVector (&rows)[kBlockSide]) {
  ShortVector pairs[kPairs];
  HWY_UNROLL(4)
  for (int pair = 0; pair < kPairs; ++pair) {
    int16_t* const slice = slices + pair * kSliceSize;
    pairs[pair] =
        hn::Load(kShorts, slice) * hn::LoadDup128(kShorts, quantizers + pair * kSliceSize);
    hn::Store(hn::Zero(kShorts), kShorts, slice);
  }
  HWY_UNROLL(4)
  for (int output = 0; output < kBlockSide / 2; ++output) {
    const auto weights = [&](int pair)
                             HWY_ATTR { return hn::Set(kInts, pair_weights(output, pair)); };
    const IntVector flat = add_dot_pairs(hn::Set(kInts, kColumnPassBias), pairs[0], weights(0));
    const IntVector even = add_dot_pairs(flat, pairs[1], weights(1));
    const IntVector odd = add_dot_pairs(dot_pairs(pairs[2], weights(2)), pairs[3], weights(3));
    rows[output] = hn::ShiftRight<kColumnPassShift>(even + odd);
    rows[kBlockSide - 1 - output] = hn::ShiftRight<kColumnPassShift>(even - odd);
  }
}

// The even sums of outputs kFirst and kFirst + 1, then their odd sums. `swapped` is `row` with
// neighbouring pairs exchanged, so each lane meets both of the pairs that it needs.
template <int kFirst>
HWY_INLINE IntVector half_sums(ShortVector row, ShortVector swapped) {
  static constexpr int32_t kOwn[] = {pair_weights(kFirst, 0), pair_weights(kFirst + 1, 1),
                                     pair_weights(kFirst, 2), pair_weights(kFirst + 1, 3)};
  static constexpr int32_t kOther[] = {pair_weights(kFirst, 1), pair_weights(kFirst + 1, 0),
                                       pair_weights(kFirst, 3), pair_weights(kFirst + 1, 2)};
  return add_dot_pairs(dot_pairs(row, hn::LoadDup128(kInts, kOwn)), swapped,
                       hn::LoadDup128(kInts, kOther));
}

// Gives samples 0 to 3 and then 7 down to 4, not yet clamped.
HWY_INLINE ShortVector row_pass(ShortVector row) {
  const ShortVector swapped = hn::BitCast(kShorts, hn::Shuffle2301(hn::BitCast(kInts, row)));
  const IntVector outer = half_sums<0>(row, swapped);
  const IntVector inner = half_sums<2>(row, swapped);
  const IntVector even = lower_halves(outer, inner) + hn::Set(kInts, kRowPassBias);
  const IntVector odd = upper_halves(outer, inner);
  return hn::ReorderDemote2To(kShorts, hn::ShiftRight<kRowPassShift>(even + odd),
                              hn::ShiftRight<kRowPassShift>(even - odd));
}

HWY_INLINE void store_two_rows(ShortVector first, ShortVector second, uint8_t* samples,
                               ptrdiff_t stride) {
  static constexpr BytePattern kInOrder{0, 1, 2, 3, 7, 6, 5, 4, 8, 9, 10, 11, 15, 14, 13, 12};
  const hn::ScalableTag<uint64_t> d;
  const hn::Half<decltype(kBytes)> half;
  const auto blocks = hn::BitCast(d, shuffle_bytes(pack_bytes(first, second), kInOrder));
#if HWY_MAX_BYTES == 64
  static constexpr uint64_t kByRow[] = {0, 2, 4, 6, 1, 3, 5, 7};
  const auto rows =
      hn::BitCast(kBytes, hn::TableLookupLanes(blocks, hn::SetTableIndices(d, kByRow)));
#else
  const ByteVector rows{_mm256_permute4x64_epi64(blocks.raw, _MM_SHUFFLE(3, 1, 2, 0))};
#endif
  hn::StoreU(hn::LowerHalf(half, rows), half, samples);
  hn::StoreU(hn::UpperHalf(half, rows), half, samples + stride);
}

inline bool transform_blocks(int16_t* quads, int blocks, const int16_t* quantizers,
                             uint8_t* samples, ptrdiff_t stride) {
  ShortVector negative_past_limit = hn::Zero(kShorts);
  for (int block = 0; block < blocks; block += kVectorBlocks) {
    int16_t* const slices =
        quads + block / kQuadBlocks * kQuadSize + block % kQuadBlocks * kBlockSide;
    IntVector even_columns[kBlockSide], odd_columns[kBlockSide];
    column_pass(slices, quantizers, even_columns);
    column_pass(slices + kQuadSize / 2, quantizers + kQuadSize / 2, odd_columns);
    HWY_UNROLL(4)
    for (int y = 0; y < kBlockSide; y += 2) {
      const auto first = hn::ReorderDemote2To(kShorts, even_columns[y], odd_columns[y]);
      const auto second = hn::ReorderDemote2To(kShorts, even_columns[y + 1], odd_columns[y + 1]);
      const ShortVector limit = hn::Set(kShorts, kColumnPassLimit);
      negative_past_limit = hn::Or3(negative_past_limit, first + limit, second + limit);
      store_two_rows(row_pass(first), row_pass(second), samples + y * stride + block * kBlockSide,
                     stride);
    }
  }
  return hn::AllFalse(kShorts, negative_past_limit < hn::Zero(kShorts));
}

}  // namespace loaderd::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
