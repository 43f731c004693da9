#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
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

using Block = std::array<uint64_t, 4>;

Block block_of(const Key& key, const char* name) {
  Block block{};
  check(loaderd_random_bits(&key, name, block.data(), block.size()));
  return block;
}

// Writes a whole Mersenne Twister state, stretched from one Philox block. The libraries' own
// seeding is a serial recurrence that costs more than a small sample does.
#ifdef __x86_64__
[[gnu::target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")]]
#endif
void stretch(const Block& block, void* words) {
  constexpr size_t kPairsAtOnce = 8;
  for (size_t first = 0; first < kTwisterWords / 2; first += kPairsAtOnce) {
    std::array<uint64_t, kPairsAtOnce> pairs;
    for (size_t pair = 0; pair < kPairsAtOnce; ++pair) {
      pairs[pair] = mix(block[pair % block.size()] + (first + pair + 1) * 0x9E3779B97F4A7C15);
    }
    std::memcpy(static_cast<uint64_t*>(words) + first, pairs.data(), sizeof pairs);
  }
}

// Returns a seed to show.
template <class Word>
uint64_t fill_twister(const Key& key, const char* name, nb::handle state) {
  const Buffer buffer(state);
  if (buffer.size() != kTwisterWords * sizeof(Word)) throw nb::value_error("not a twister's state");
  const Block block = block_of(key, name);
  std::array<uint32_t, kTwisterWords> words;
  stretch(block, words.data());
  std::copy(words.begin(), words.end(), static_cast<Word*>(buffer.data()));
  return block[0];
}

// Seeds twisters where they lie. That is all it takes for one that has not been drawn from since
// it was last seeded in full, as it then has its first position and no normal draw in store.
class Twisters {
 public:
  // `seed` is where half of the seed to show is kept, or 0.
  void add(std::string name, uintptr_t words, uintptr_t position, uintptr_t seed) {
    all_.push_back({std::move(name), static_cast<uint32_t*>(to_pointer(words)),
                    static_cast<uint32_t*>(to_pointer(position)),
                    static_cast<uint64_t*>(to_pointer(seed)), std::nullopt});
  }

  // Returns the numbers of those that have to be seeded in full.
  std::vector<size_t> seed(const Key& key) {
    std::vector<size_t> used;
    for (size_t number = 0; number < all_.size(); ++number) {
      Twister& twister = all_[number];
      if (twister.seeded != twister.mark()) {
        used.push_back(number);
        continue;
      }
      const Block block = block_of(key, twister.name.c_str());
      stretch(block, twister.words);
      if (twister.seed != nullptr) *twister.seed = block[0] >> 1;
      note_seeded(number);
    }
    return used;
  }

  void note_seeded(size_t number) { all_.at(number).seeded = all_.at(number).mark(); }

 private:
  struct Twister {
    std::string name;
    uint32_t* words;
    uint32_t* position;
    uint64_t* seed;
    std::optional<std::array<uint32_t, 3>> seeded;

    std::array<uint32_t, 3> mark() const { return {*position, words[0], words[1]}; }
  };
  std::vector<Twister> all_;
};

}  // namespace

void bind_seeding(nb::module_& module) {
  nb::class_<Twisters>(module, "Twisters")
      .def(nb::init<>())
      .def("add", &Twisters::add)
      .def("seed", &Twisters::seed)
      .def("note_seeded", &Twisters::note_seeded);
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
