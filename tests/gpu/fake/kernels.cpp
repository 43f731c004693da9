#include "tests/gpu/fake/kernels.hpp"

#include <cstring>
#include <memory>
#include <random>

#include "gpu/kernels/entropy.hpp"
#include "gpu/kernels/pixels.hpp"

namespace loaderd::testing {
namespace {

// An odd stride reaches each of a power of two of threads once.
template <int kThreads, class Step>
void in_some_order(std::minstd_rand& random, const Step& step) {
  const uint32_t first = random();
  const uint32_t stride = random() | 1;
  for (uint32_t turn = 0; turn < kThreads; ++turn) step((first + turn * stride) % kThreads);
}

struct SerialTeam {
  template <class Step>
  void each(const Step& step) {
    in_some_order<gpu::kTeamThreads>(random, step);
  }
  template <class Step>
  bool any(const Step& step) {
    bool found = false;
    each([&](int thread) { found |= step(thread); });
    return found;
  }

  std::minstd_rand& random;
};

}  // namespace

void run_kernel(gpu::Kernel kernel, const gpu::Launch& launch, uint32_t seed) {
  std::minstd_rand random(seed);
  for (uint32_t turn = 0; turn < launch.image_count; ++turn) {
    const uint32_t image = seed % 2 == 0 ? turn : launch.image_count - 1 - turn;
    if (kernel == gpu::Kernel::entropy) {
      const auto memory = std::make_unique_for_overwrite<gpu::TeamMemory>();
      std::memset(memory.get(), 1, sizeof *memory);  // shared memory does not start out clear
      SerialTeam team{random};
      gpu::decode_entropy(team, *memory, launch, image);
    } else {
      in_some_order<gpu::kImageThreads>(
          random, [&](int thread) { gpu::run_thread(kernel, launch, image, thread); });
    }
  }
}

}  // namespace loaderd::testing
