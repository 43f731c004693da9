#include <nanobind/stl/vector.h>

#include <array>
#include <cstring>

#include "module.hpp"

namespace loaderd::python {
namespace {

constexpr size_t kTwisterWords = 624;

// SplitMix64's output function.
uint64_t mix(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
  return value ^ (value >> 31);
}

// Writes a whole Mersenne Twister state, stretched from one Philox block. The libraries' own
// seeding is a serial recurrence that costs more than a small sample does. Returns a seed to show.
template <class Word>
uint64_t fill_twister(const Key& key, const char* name, nb::handle state) {
  const Buffer buffer(state);
  if (buffer.size() != kTwisterWords * sizeof(Word)) throw nb::value_error("not a twister's state");
  std::array<uint64_t, 4> block{};
  check(loaderd_random_bits(&key, name, block.data(), block.size()));
  auto* words = static_cast<Word*>(buffer.data());
  for (size_t pair = 0; pair < kTwisterWords / 2; ++pair) {
    const uint64_t bits = mix(block[pair % block.size()] + (pair + 1) * 0x9E3779B97F4A7C15);
    words[2 * pair] = static_cast<uint32_t>(bits);
    words[2 * pair + 1] = static_cast<uint32_t>(bits >> 32);
  }
  return block[0];
}

}  // namespace

void bind_seeding(nb::module_& module) {
  nb::class_<Key>(module, "Key")
      .def(nb::init<uint64_t, uint64_t, uint64_t, uint32_t, uint32_t>())
      .def_ro("seed", &Key::seed)
      .def_ro("epoch", &Key::epoch)
      .def_ro("index", &Key::index)
      .def_ro("visit", &Key::visit)
      .def_ro("source", &Key::source)
      .def("fill_twister32", fill_twister<uint32_t>)
      .def("fill_twister64", fill_twister<uint64_t>)
      .def("bits", [](const Key& key, const char* name, size_t count) {
        std::vector<uint64_t> words(count);
        check(loaderd_random_bits(&key, name, words.data(), count));
        return words;
      });
}

}  // namespace loaderd::python
