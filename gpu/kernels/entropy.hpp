#pragma once

#include <algorithm>

#include "gpu/kernels/scan_walk.hpp"
#include "loader/image/codecs/jpeg/arithmetic.hpp"

// Huffman decoding of one untouched scan by a team of threads. The scan is cut into pieces, and
// each thread starts blind on one. A blind decoder soon falls into step with the true one, so each
// piece is read again from where the one before it ended, until no start moves. Prefix sums then
// give the block numbers and the DC values.
//
// A Team runs a step on each of its threads and waits for all of them. `each` does no more, and
// `any` returns whether the step was true for some thread. Only TeamMemory passes from step to
// step, and no step reads what another thread writes in it, so the threads can run in any order.
namespace loaderd::gpu {

inline constexpr int kTeamThreads = 512;

struct TeamMemory {
  struct Piece {
    jpeg::Cursor start;
    jpeg::Cursor end;
    int first_block;
    bool is_stale;  // `end` does not follow from `start`
    PieceEnd verdict;
  };

  jpeg::ScanCodes codes;
  uint8_t natural_indices[jpeg::kBlockSize];
  Piece pieces[kTeamThreads];
  DcSums dc_sums[kTeamThreads];
};

template <class Team>
class EntropyDecoder {
 public:
  LOADERD_HOST_DEVICE EntropyDecoder(Team& team, TeamMemory& memory, const ImageView& image)
      : team_(team),
        memory_(memory),
        image_(image),
        plan_(image.plan()),
        piece_bits_(std::max(+kMinPieceBits, (plan_.scan_bits - 1) / kTeamThreads + 1)),
        piece_count_(static_cast<int>((plan_.scan_bits - 1) / piece_bits_ + 1)) {}

  LOADERD_HOST_DEVICE void run() {
    prepare();
    if (synchronize() && store()) return store_dc();
    team_.each([&](int thread) {
      if (thread == 0) image_.note().odd_scan = 1;
    });
  }

 private:
  static constexpr uint32_t kMinPieceBits = 1024;
  // Decoders that never fall into step leave one thread to read the scan. Past this, the CPU does.
  static constexpr uint32_t kMaxSerialBits = uint32_t{1} << 21;

  LOADERD_HOST_DEVICE uint32_t end_bit(int piece) const {
    return std::min((piece + 1) * piece_bits_, +plan_.scan_bits);
  }

  LOADERD_HOST_DEVICE void prepare() {
    team_.each([&](int thread) {
      for (int table = 0; table < jpeg::ScanCodes::kTables; ++table) {
        for (uint32_t entry = thread; entry < jpeg::CodeTable::kEntries; entry += kTeamThreads) {
          memory_.codes.tables[table].codes[entry] = plan_.codes.tables[table].codes[entry];
        }
      }
      if (thread <= jpeg::ScanCodes::kPhaseIndexMask) {
        memory_.codes.next_phases[thread] = plan_.codes.next_phases[thread];
      }
      if (thread < jpeg::kBlockSize) memory_.natural_indices[thread] = jpeg::natural_index(thread);
      memory_.pieces[thread] = {{thread * piece_bits_, 0, 0}, {}, 0, thread < piece_count_, {}};

      const int blocks = plan_.kept_blocks();
      for (int block = thread; block < blocks; block += kTeamThreads) {
        image_.scratch<Coefficients>()[block] = {};
      }
    });
  }

  LOADERD_HOST_DEVICE bool synchronize() {
    for (uint32_t serial_bits = 0; serial_bits < kMaxSerialBits; serial_bits += piece_bits_) {
      team_.each([&](int thread) {
        TeamMemory::Piece& piece = memory_.pieces[thread];
        if (piece.is_stale)
          piece.end = skim(memory_.codes, plan_.scan(), piece.start, end_bit(thread));
      });
      const bool moved = team_.any([&](int thread) {
        TeamMemory::Piece& piece = memory_.pieces[thread];
        if (thread == 0 || thread >= piece_count_) return piece.is_stale = false;
        const jpeg::Cursor before = memory_.pieces[thread - 1].end;
        piece.is_stale = !before.is_in_step_with(piece.start);
        piece.start = {before.bit, before.zigzag(), before.phase};
        return piece.is_stale;
      });
      if (!moved) return true;
    }
    return false;
  }

  LOADERD_HOST_DEVICE bool store() {
    team_.each([&](int thread) {
      if (thread != 0) return;
      int blocks = 0;
      for (int piece = 0; piece < piece_count_; ++piece) {
        memory_.pieces[piece].first_block = blocks;
        blocks += static_cast<int>(memory_.pieces[piece].end.position / jpeg::kBlockSize);
      }
    });
    const bool is_odd = team_.any([&](int thread) {
      if (thread >= piece_count_) return false;
      TeamMemory::Piece& piece = memory_.pieces[thread];
      piece.verdict = store_piece(image_, memory_.codes, memory_.natural_indices, piece.start,
                                  piece.first_block, end_bit(thread));
      return piece.verdict == PieceEnd::odd;
    });
    return !is_odd && team_.any([&](int thread) {
      return memory_.pieces[thread].verdict == PieceEnd::last_block;
    });
  }

  LOADERD_HOST_DEVICE void store_dc() {
    const int blocks = plan_.mcus_to_decode() * plan_.frame.mcu_blocks();
    const int share = (blocks - 1) / kTeamThreads + 1;
    const auto sum = [&](int thread, DcSums before, Coefficients* kept) {
      return sum_dc(image_, thread * share, std::min((thread + 1) * share, blocks), before, kept);
    };
    team_.each([&](int thread) { memory_.dc_sums[thread] = sum(thread, {}, nullptr); });
    team_.each([&](int thread) {
      if (thread != 0) return;
      DcSums total{};
      for (DcSums& sums : memory_.dc_sums) {
        const DcSums own = sums;
        sums = total;
        total = total.then(own);
      }
    });
    team_.each(
        [&](int thread) { sum(thread, memory_.dc_sums[thread], image_.scratch<Coefficients>()); });
  }

  Team& team_;
  TeamMemory& memory_;
  const ImageView& image_;
  const JpegPlan& plan_;
  uint32_t piece_bits_;
  int piece_count_;
};

template <class Team>
LOADERD_HOST_DEVICE void decode_entropy(Team& team, TeamMemory& memory, const Launch& launch,
                                        uint32_t number) {
  const ImageView image(launch, number);
  if (image.is_jpeg()) EntropyDecoder<Team>(team, memory, image).run();
}

}  // namespace loaderd::gpu
