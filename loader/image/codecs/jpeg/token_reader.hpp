#pragma once

#include <memory>

#include "loader/image/codecs/jpeg/round.hpp"

namespace loaderd::jpeg {

// Takes the tokens of a scan in their order. A block is sound only once the next one has started:
// until then, its last token may have run into a gap. One more block starts after the scan's last.
class TokenSink {
 public:
  static constexpr size_t kMaxTokens = Round::kLaneTokens;

  virtual ~TokenSink() = default;
  // `origin` plus a token's position is its position in the scan. The sink may change the tokens,
  // and read kKernelSlack more. Returns whether it wants more.
  virtual bool take(std::span<Token> tokens, uint32_t origin) = 0;
  // A restart interval begins.
  virtual void restart() = 0;
};

// How many tokens a reader has decoded, in vain or not.
struct Work {
  size_t in_lanes = 0;
  size_t serially = 0;
};

// Huffman-decodes a scan. Lanes start blind at even distances. A serial decoder, which is always
// right, goes on until it stands exactly where a lane once stood, and then takes over all that the
// lane decoded from there. It never goes back, so the time is linear even if no lane falls in step.
class TokenReader {
 public:
  // Returns false for tables or markers that are for libjpeg to judge.
  bool open(const Kernels& kernels, const Header& header, Bytes file);
  // Goes on until the sink has enough, probably after `blocks`, or until anything is amiss.
  void read(uint32_t blocks, TokenSink& sink);
  Work work() const { return work_; }

 private:
  // Those that return a bool tell whether to go on.
  bool use_codes(const Header& header);
  uint32_t estimate_bits(uint32_t blocks) const;
  bool read_round(uint32_t bits);
  bool join_lane(int lane);
  bool read_serially(uint32_t end_bit);
  bool cross_gap();
  bool emit(std::span<Token> tokens, uint32_t origin);
  uint32_t interval_end() const;

  static constexpr size_t kSerialTokens = 1024;
  struct Memory {
    Round round;
    Token serial_tokens[kSerialTokens + kKernelSlack];
  };
  std::unique_ptr<Memory> memory_ = std::make_unique_for_overwrite<Memory>();
  std::optional<Header> coded_header_;  // whose codes the round has
  const Kernels* kernels_ = nullptr;
  Frame frame_{};
  Scan scan_;
  TokenSink* sink_ = nullptr;
  Cursor cursor_{};
  size_t interval_ = 0;
  Work work_;
};

}  // namespace loaderd::jpeg
