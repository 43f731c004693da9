// Each rank reads its own shard of two epochs, and the ranks add up their results at every step, as
// they would gradients. The output is the same for any number of ranks.
//
//   mpicxx -std=c++20 data_parallel.cpp $(pkg-config --cflags --libs loaderd) -o data_parallel
//   mpirun -n 3 --bind-to none ./data_parallel "$(cat ../train.json)"
//
// Without `--bind-to none`, Open MPI may hold a rank and all its workers to one core.
#include <mpi.h>

#include <cinttypes>
#include <cstdio>
#include <loaderd.hpp>
#include <numeric>

namespace {

template <class T>
T sum_over_ranks(T value, MPI_Datatype type) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, type, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

struct Totals {
  uint64_t samples = 0;
  double mean_pixels = 0;
};

Totals measure(const loaderd::Batch& batch) {
  const auto pixels = batch["image"].values<float>();
  const auto valid = batch["valid"].values<bool>();
  const size_t per_image = pixels.size() / valid.size();
  Totals totals;
  for (size_t row = 0; row < valid.size(); ++row) {
    // A repeat, given to a rank that would otherwise miss the last step and hang the others.
    if (!valid[row]) continue;
    const auto image = pixels.subspan(row * per_image, per_image);
    totals.mean_pixels += std::accumulate(image.begin(), image.end(), 0.0) / per_image;
    ++totals.samples;
  }
  return totals;
}

void train(const char* description, bool prints) {
  // "distributed" takes the rank and the world size from mpirun.
  loaderd::Loader loader(
      loaderd::Dataset(description),
      R"({"batch_size": 6, "shuffle": true, "seed": 7, "digest": true, "distributed": true})");
  for (int epoch = 0; epoch < 2; ++epoch) {
    Totals all;
    for (const loaderd::Batch& batch : loader) {
      const Totals own = measure(batch);
      all.samples += sum_over_ranks(own.samples, MPI_UINT64_T);
      all.mean_pixels += sum_over_ranks(own.mean_pixels, MPI_DOUBLE);
    }
    if (!prints) continue;
    std::printf("epoch %d samples %" PRIu64 " mean %f\n", epoch, all.samples,
                all.mean_pixels / all.samples);
  }
  const uint64_t digest = sum_over_ranks(loader.progress().digest, MPI_UINT64_T);
  if (prints) std::printf("digest %016" PRIx64 "\n", digest);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    if (argc != 2) throw std::invalid_argument("usage: data_parallel DESCRIPTION");
    train(argv[1], rank == 0);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rank %d: %s\n", rank, error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
