#include "loader/image/codecs/jpeg/token_reader.hpp"

#include <algorithm>

namespace loaderd::jpeg {
namespace {

// Under this, the serial decoder is done before lanes would have fallen in step.
constexpr uint32_t kMinRoundBits = 8 * 2048;
constexpr uint32_t kMinPieceBits = 8 * 64;
// Keeps a round's tokens in the second-level cache.
constexpr uint32_t kMaxPieceBits = 8 * 2048;
// A lane goes this far, for each block of the MCU, into the next lane's piece, by which time that
// one is mostly in step. Wider vectors make that cheaper beside the serial decoder's help.
constexpr uint32_t overlap_bits_per_block(int group_lanes) { return 8 * (24 + group_lanes); }
// A burst costs as much as the serial decoder would need for this share of its lanes.
constexpr int kLanesPerStraggler = 8;
// Twice the lanes do less than twice the work, and have twice the overlaps.
constexpr uint32_t kPiecePerOverlap = 4;
// A round aims past the estimated end by the inverse of this.
constexpr int kMargin = 32;

void shorten(const CodeTable& table, ShortCodes& result) {
  constexpr int kFractions = 8;
  for (int zeros = 0; zeros < ShortCodes::kEntries / kFractions; ++zeros) {
    const int known_bits = zeros + 4;
    for (uint32_t prefix = kFractions; prefix < 2 * kFractions; ++prefix) {
      const uint32_t bits = prefix << (32 - known_bits);
      const Code code = table.find(bits >> kMaxCodeBits);
      const bool fits = static_cast<int>(code.length() - code.value_bits()) <= known_bits;
      result[bits] = fits ? code : Code{Code::kInvalid};
    }
  }
  result[ShortCodes::kSmallestBits] = {Code::kInvalid};
}

// Moves `start` on until `end_bit`, the end of `room` or bits that are no code. Returns the number
// of tokens. Their positions count from the block that `start` was in.
size_t decode_tokens(const Scan& scan, const ScanCodes& codes, uint32_t end_bit, Cursor& start,
                     std::span<Token> room) {
  Cursor cursor{start.bit, start.zigzag(), start.phase};
  auto next = room.begin();
  uint64_t window = scan.peek(cursor.bit);
  const auto step = [&](const CodeTable& table) __attribute__((always_inline)) {
    // What is left of the last load holds a whole token, so the look-up does not wait for this.
    const uint64_t reloaded = scan.peek(cursor.bit);
    const Code code = table.find(window >> (64 - kMaxCodeBits));
    if (!code.is_valid()) return false;
    *next++ = {static_cast<uint16_t>(codes.advance(cursor, code)),
               static_cast<int16_t>(code.value(window >> 32))};
    window = reloaded << code.length();
    return cursor.bit < end_bit && next != room.end();
  };
  for (bool goes_on = true; goes_on;) {
    const CodeTable* const pair = codes.pair(cursor.phase);
    if (cursor.zigzag() == 0) goes_on = step(pair[0]);
    while (goes_on && cursor.zigzag() != 0) goes_on = step(pair[1]);
  }
  start = {cursor.bit, start.position - start.zigzag() + cursor.position, cursor.phase};
  return next - room.begin();
}

}  // namespace

bool TokenReader::open(const Kernels& kernels, const Header& header, Bytes file) {
  kernels_ = &kernels;
  frame_ = header.frame;
  memory_->round.scan = &scan_;
  return use_codes(header) && scan_.load(kernels, frame_, file.subspan(header.scan_offset));
}

bool TokenReader::use_codes(const Header& header) {
  if (coded_header_ && have_same_codes(*coded_header_, header)) return true;
  coded_header_.reset();
  Round& round = memory_->round;
  if (!build_codes(header, round.codes)) return false;
  for (int table = 0; table < ScanCodes::kTables; ++table) {
    shorten(round.codes.tables[table], round.short_codes[table]);
  }
  coded_header_ = header;
  return true;
}

void TokenReader::read(uint32_t blocks, TokenSink& sink) {
  sink_ = &sink;
  cursor_ = {};
  interval_ = 0;
  const uint32_t max_round_bits = kMaxPieceBits * 2 * kernels_->group_lanes;
  for (bool goes_on = true; goes_on;) {
    const uint32_t bits = estimate_bits(blocks);
    const uint32_t rounds = bits / max_round_bits + 1;
    goes_on = bits < kMinRoundBits ? read_serially(cursor_.bit + bits) : read_round(bits / rounds);
  }
}

// From the cursor to the end of `blocks`, and a little more, since falling short costs a round.
uint32_t TokenReader::estimate_bits(uint32_t blocks) const {
  constexpr uint64_t kFewestBits = 256;
  const uint64_t bits_left = scan_.bits() - cursor_.bit;
  const uint32_t done = std::min(cursor_.position / kBlockSize, blocks - 1);
  const uint64_t even_share =
      bits_left * (blocks - done) / (frame_.mcus() * frame_.mcu_blocks() - done);
  return std::min(bits_left, even_share + even_share / kMargin + kFewestBits);
}

bool TokenReader::read_round(uint32_t bits) {
  Round& round = memory_->round;
  const uint32_t overlap = overlap_bits_per_block(kernels_->group_lanes) * frame_.mcu_blocks();
  const bool fills_two_groups = bits / kernels_->group_lanes > kPiecePerOverlap * overlap;
  round.lanes = (fills_two_groups ? 2 : 1) * kernels_->group_lanes;
  const int lanes = std::min<int>(round.lanes, bits / kMinPieceBits);
  const uint32_t piece = bits / lanes;
  const uint32_t reach = piece + overlap;
  const uint32_t end_bit = cursor_.bit + bits;
  const uint32_t last_code_bit = std::max(scan_.gaps().back(), 7U) - 7;  // before any padding
  for (int lane = 0; lane < round.lanes; ++lane) {
    const uint32_t start = lane < lanes ? cursor_.bit + lane * piece : scan_.bits();
    const Cursor guess = lane == 0 ? Cursor{start, cursor_.zigzag(), cursor_.phase} : Cursor{start};
    round.start_lane(lane, guess, std::min(start + reach, last_code_bit));
  }
  round.stragglers = std::min(round.lanes / kLanesPerStraggler, lanes / 2);
  kernels_->run_lanes(round);
  work_.in_lanes += size_t{Round::kBurstTokens} * round.bursts * round.lanes;
  for (int lane = 0; lane < lanes; ++lane) {
    if (!join_lane(lane)) return false;
  }
  return read_serially(end_bit);
}

bool TokenReader::join_lane(int lane) {
  Round& round = memory_->round;
  const uint8_t* next_break = round.breaks[lane].bursts;
  const uint8_t* const breaks_end = next_break + round.breaks[lane].count;
  for (int burst = 0; burst < round.bursts; ++burst) {
    if (round.bit(burst, lane) < cursor_.bit) continue;
    const Cursor from = round.cursor(burst, lane);
    if (!read_serially(from.bit)) return false;
    if (!cursor_.is_in_step_with(from)) continue;

    while (next_break != breaks_end && *next_break < burst) ++next_break;
    const int end = next_break == breaks_end ? round.bursts : *next_break;
    const uint32_t origin = cursor_.position - from.position;
    cursor_ = round.cursor(end, lane);
    cursor_.position += origin;
    Token* const tokens = round.tokens[lane];
    if (!emit({tokens + burst * Round::kBurstTokens, tokens + end * Round::kBurstTokens}, origin)) {
      return false;
    }
    burst = end;
  }
  return true;
}

bool TokenReader::read_serially(uint32_t end_bit) {
  const std::span<Token> room(memory_->serial_tokens, kSerialTokens);
  while (cursor_.bit < end_bit) {
    const uint32_t origin = cursor_.position - cursor_.zigzag();
    const size_t count = decode_tokens(scan_, memory_->round.codes, end_bit, cursor_, room);
    work_.serially += count;
    const bool is_at_no_code = cursor_.bit < end_bit && count < room.size();
    if (!emit(room.first(count), origin) || (is_at_no_code && !cross_gap())) return false;
  }
  return true;
}

// The cursor is at no code, which is right only in the padding after an interval's last block.
bool TokenReader::cross_gap() {
  const uint32_t gap = scan_.gaps()[interval_];
  if (cursor_.position != interval_end() || cursor_.bit > gap || gap - cursor_.bit >= 8) {
    return false;
  }
  if (++interval_ == scan_.gaps().size()) {
    memory_->serial_tokens[0] = {};
    sink_->take({memory_->serial_tokens, 1}, cursor_.position);
    return false;
  }
  cursor_.bit = gap + Scan::kGapBits;
  sink_->restart();
  return true;
}

// Blocks past the end of the last interval are left over bytes, which libjpeg ignores too.
bool TokenReader::emit(std::span<Token> tokens, uint32_t origin) {
  const bool is_last_interval = interval_ + 1 == scan_.gaps().size();
  if (!is_last_interval && cursor_.position > interval_end()) return false;
  return tokens.empty() || sink_->take(tokens, origin);
}

uint32_t TokenReader::interval_end() const {
  const bool is_last = interval_ + 1 == scan_.gaps().size();
  const size_t mcus = is_last ? frame_.mcus() : (interval_ + 1) * frame_.restart_interval;
  return mcus * frame_.mcu_blocks() * kBlockSize;
}

}  // namespace loaderd::jpeg
