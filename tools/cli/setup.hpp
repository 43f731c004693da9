#pragma once

#include <functional>
#include <loaderd.hpp>
#include <memory>

#include "commands.hpp"
#include "json.hpp"
#include "scratch_folder.hpp"

namespace loaderd::cli {

// A dataset's description and a loader's options, as DATA and the flags decide them.
struct Setup {
  std::string name;  // for people
  Json description;
  Json options;
  std::shared_ptr<ScratchFolder> generated;

  // With no DATA, it generates `photo_count` photos.
  static Setup read(const Flags& flags, uint32_t photo_count = 0);

  // The one that was given, else `usual` if the samples can share a batch.
  Json batch_size(const Dataset& dataset, uint64_t usual) const;
  Dataset open() const { return Dataset(description.dump()); }
  Loader load(const Dataset& dataset, const Json::Members& changes = {}) const {
    return Loader(dataset, options.with(changes).dump());
  }
};

// The datasets that a mixture is made of, at any depth. Any other is its own only part.
std::vector<Json> parts_of(const Json& description);
// The first dataset in it that has files and ops of its own.
Json first_leaf_of(const Json& description);
// Changes each of those.
Json change_parts(const Json& description, const std::function<Json(const Json&)>& change);

// False if its images vary in size.
bool can_batch(const Dataset& dataset);

// The options of a loader that is the only rank, whatever launcher the command runs under.
Json alone(const Json& options);

// As `loader.next()`, with advice if a sample is bad.
std::optional<Batch> next_batch(Loader& loader);

// Makes the loader's next pass begin at this place.
void seek(Loader& loader, uint64_t epoch, uint64_t position);

// The samples in a batch, padding included.
inline uint64_t sample_count(const Batch& batch) { return batch["index"].dimensions()[0]; }

}  // namespace loaderd::cli
