// A job of two epochs that saves its place at every step, and can be stopped and run again. Each
// run prints its samples and its digest. The digests add up to that of an unbroken run.
//
//   c++ -std=c++20 resume.cpp $(pkg-config --cflags --libs loaderd) -o resume
//   ./resume "$(cat ../train.json)" state.json 4   # stops after four steps
//   ./resume "$(cat ../train.json)" state.json     # does the rest
#include <cinttypes>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <loaderd.hpp>

namespace {

// Renamed into place, so that a kill never leaves half a state.
void save(const std::string& state, const std::string& path) {
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(path + ".new");
  file << state;
  file.close();
  std::filesystem::rename(path + ".new", path);
}

void train(loaderd::Loader& loader, const std::string& state_path, uint64_t steps) {
  while (loader.progress().epoch < 2) {
    for (const loaderd::Batch& batch : loader) {
      std::printf("samples");
      for (const int64_t index : batch["index"].values<int64_t>()) std::printf(" %" PRId64, index);
      std::printf("\n");
      save(loader.save_state(), state_path);
      if (--steps == 0) return;
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::invalid_argument("usage: resume DESCRIPTION STATE_FILE [STEPS]");
  const loaderd::Dataset dataset(argv[1]);
  loaderd::Loader loader(dataset,
                         R"({"batch_size": 8, "shuffle": true, "seed": 7, "digest": true})");
  if (std::ifstream saved{argv[2]}) loader.load_state({std::istreambuf_iterator(saved), {}});

  train(loader, argv[2], argc > 3 ? std::stoull(argv[3]) : UINT64_MAX);
  std::printf("digest %016" PRIx64 "\n", loader.progress().digest);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
