#include "loader/image/codecs/jpeg/huffman.hpp"

#include <algorithm>
#include <array>

namespace loaderd::jpeg {
namespace {

// The widest values that 8-bit samples can give.
constexpr int kMaxDcBits = 11;
constexpr int kMaxAcBits = 10;
constexpr int kSixteenZeros = 0xF0;
static_assert(kMaxTokenBits == kMaxCodeBits + kMaxDcBits);

Code make_code(int length, int symbol, bool is_ac) {
  const int value_bits = symbol & 15;
  if (value_bits > (is_ac ? kMaxAcBits : kMaxDcBits)) return {Code::kInvalid};
  const bool ends_block = is_ac && value_bits == 0 && symbol != kSixteenZeros;
  const int skip = ends_block ? kLastPosition : symbol >> 4;
  return {static_cast<uint16_t>(skip << Code::kSkipShift | value_bits << Code::kFieldBits |
                                (length + value_bits))};
}

// Gives `code` to the inverted prefixes from `low` up to `high`. It writes whole chunks and may
// spill below `low`, where later codes go.
void fill(CodeTable& table, uint32_t low, uint32_t high, Code code) {
  constexpr int kChunk = 16;
  std::array<Code, kChunk> chunk;
  chunk.fill(code);
  const int first = static_cast<int>(CodeTable::index_of(low));
  for (int end = static_cast<int>(CodeTable::index_of(high)); end > first; end -= kChunk) {
    if (end < kChunk) {
      std::fill(table.codes, table.codes + end, code);
    } else {
      std::memcpy(table.codes + end - kChunk, chunk.data(), sizeof chunk);
    }
  }
}

bool build_table(const HuffmanSpec& spec, bool is_ac, CodeTable& table) {
  uint32_t unused = 1 << kMaxCodeBits;  // inverted codes count down from here
  const uint8_t* symbol = spec.symbols;
  for (int length = 1; length <= kMaxCodeBits; ++length) {
    const uint32_t width = 1 << (kMaxCodeBits - length);
    for (int index = 0; index < spec.counts[length - 1]; ++index, ++symbol) {
      if (unused <= width || (!is_ac && *symbol > 15)) return false;
      if (length > CodeTable::kCoarseBits && unused > CodeTable::kFineEntries) return false;
      fill(table, unused - width, unused, make_code(length, *symbol, is_ac));
      unused -= width;
    }
  }
  fill(table, 0, unused, {Code::kInvalid});
  return true;
}

bool share_tables(const Component& first, const Component& second) {
  return first.dc == second.dc && first.ac == second.ac;
}

bool build_pair(const Component& component, CodeTable* pair) {
  return build_table(component.dc, false, pair[0]) && build_table(component.ac, true, pair[1]);
}

}  // namespace

bool build_codes(const Header& header, ScanCodes& codes) {
  const Frame& frame = header.frame;
  const Component& luma = header.components[0];
  const Component* second_pair = nullptr;
  std::fill(std::begin(codes.next_phases), std::end(codes.next_phases), 0);
  for (int block = 1; block < frame.mcu_blocks(); ++block) {
    codes.next_phases[block - 1] = block;
    const Component& component = header.components[frame.component_of(block)];
    if (block < frame.luma_blocks() || share_tables(component, luma)) continue;
    if (second_pair != nullptr && !share_tables(component, *second_pair)) return false;
    second_pair = &component;
    codes.next_phases[block - 1] |= ScanCodes::kSecondPair;
  }
  if (second_pair == nullptr) codes.next_phases[0] = 0;
  return build_pair(luma, codes.tables) &&
         build_pair(second_pair != nullptr ? *second_pair : luma, codes.tables + 2);
}

bool have_same_codes(const Header& first, const Header& second) {
  return first.frame.mcu_blocks() == second.frame.mcu_blocks() &&
         std::equal(first.components, first.components + kMaxComponents, second.components,
                    share_tables);
}

}  // namespace loaderd::jpeg
