// Included once for each Highway target, so the guard toggles.
#if defined(LOADERD_JPEG_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOADERD_JPEG_TRANSPOSE_INL
#undef LOADERD_JPEG_TRANSPOSE_INL
#else
#define LOADERD_JPEG_TRANSPOSE_INL
#endif

#include "loader/image/codecs/jpeg/vectors-inl.hpp"

#if LOADERD_HAS_AVX2
HWY_BEFORE_NAMESPACE();
namespace loaderd::jpeg::HWY_NAMESPACE {

// Between vectors that hold a word for each lane, and memory that holds each lane's words in a row.

inline constexpr int kBlockWords = 4;  // in 128 bits

// Transposes each 128-bit block across the four vectors.
HWY_INLINE void transpose_words(WordVector (&words)[kBlockWords]) {
  const WordVector low01 = hn::InterleaveLower(kWords, words[0], words[1]);
  const WordVector low23 = hn::InterleaveLower(kWords, words[2], words[3]);
  const WordVector high01 = hn::InterleaveUpper(kWords, words[0], words[1]);
  const WordVector high23 = hn::InterleaveUpper(kWords, words[2], words[3]);
  words[0] = lower_halves(low01, low23);
  words[1] = upper_halves(low01, low23);
  words[2] = lower_halves(high01, high23);
  words[3] = upper_halves(high01, high23);
}

// Block i of vector j becomes block j of vector i.
HWY_INLINE void transpose_blocks(WordVector (&vectors)[kVectorBlocks]) {
#if HWY_MAX_BYTES == 64
  HWY_UNROLL(2)
  for (int pass = 0; pass < 2; ++pass) {
    constexpr int kEven = _MM_SHUFFLE(2, 0, 2, 0);
    constexpr int kOdd = _MM_SHUFFLE(3, 1, 3, 1);
    const __m512i even01 = _mm512_shuffle_i32x4(vectors[0].raw, vectors[1].raw, kEven);
    const __m512i even23 = _mm512_shuffle_i32x4(vectors[2].raw, vectors[3].raw, kEven);
    const __m512i odd01 = _mm512_shuffle_i32x4(vectors[0].raw, vectors[1].raw, kOdd);
    const __m512i odd23 = _mm512_shuffle_i32x4(vectors[2].raw, vectors[3].raw, kOdd);
    vectors[0].raw = even01;
    vectors[1].raw = even23;
    vectors[2].raw = odd01;
    vectors[3].raw = odd23;
  }
#else
  const WordVector lower = hn::ConcatLowerLower(kWords, vectors[1], vectors[0]);
  vectors[1] = hn::ConcatUpperUpper(kWords, vectors[1], vectors[0]);
  vectors[0] = lower;
#endif
}

// Fills each 128-bit block with the bytes at every fourth of `offsets`.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const uint8_t* bytes, const uint32_t* offsets) {
  if constexpr (hn::MaxLanes(D()) > kBlockWords) {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, bytes, offsets + hn::MaxLanes(half)),
                       load_blocks(half, bytes, offsets));
  } else {
    return hn::BitCast(d, hn::LoadU(hn::Repartition<uint8_t, D>(), bytes + *offsets));
  }
}

// The first big-endian words at each lane's offset.
template <int kCount>
HWY_INLINE void load_lane_words(const uint8_t* bytes, WordVector offsets,
                                WordVector (&result)[kCount]) {
  static constexpr BytePattern kBigEndian{3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12};
  HWY_ALIGN uint32_t stored[kLanes];
  hn::Store(offsets, kWords, stored);
  asm("" : "+m"(stored));  // loads from memory are cheaper than taking the vector apart
  WordVector words[kBlockWords];
  HWY_UNROLL(4)
  for (int lane = 0; lane < kBlockWords; ++lane) {
    words[lane] = load_blocks(kWords, bytes, stored + lane);
  }
  transpose_words(words);
  HWY_UNROLL(4)
  for (int word = 0; word < kCount; ++word) result[word] = shuffle_bytes(words[word], kBigEndian);
}

// Transposes a square of kLanes vectors. Word i of block b of each goes to the row at
// `rows + (i + b * block_rows) * stride`.
HWY_INLINE void store_lane_words(const WordVector* square, uint32_t* rows, int block_rows,
                                 ptrdiff_t stride) {
  WordVector words[kVectorBlocks][kBlockWords];
  HWY_UNROLL(4)
  for (int block = 0; block < kVectorBlocks; ++block) {
    HWY_UNROLL(4)
    for (int word = 0; word < kBlockWords; ++word) {
      words[block][word] = square[block * kBlockWords + word];
    }
    transpose_words(words[block]);
  }
  HWY_UNROLL(4)
  for (int word = 0; word < kBlockWords; ++word) {
    WordVector blocks[kVectorBlocks];
    HWY_UNROLL(4)
    for (int block = 0; block < kVectorBlocks; ++block) blocks[block] = words[block][word];
    transpose_blocks(blocks);
    HWY_UNROLL(4)
    for (int block = 0; block < kVectorBlocks; ++block) {
      hn::Store(blocks[block], kWords, rows + (word + block * block_rows) * stride);
    }
  }
}

}  // namespace loaderd::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
