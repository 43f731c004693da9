#include "loader/plan/buckets.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "loader/base/interruption.hpp"
#include "loader/datasets/reordered.hpp"
#include "loader/image/pixels/geometry.hpp"
#include "loader/sources/shards/shared_work.hpp"

namespace loaderd {
namespace {

constexpr size_t kMaxBuckets = 4096;
constexpr int64_t kMaxGroupSize = 1 << 24;
constexpr uint64_t kSamplesPerTask = 256;
constexpr uint64_t kTrials = 8;

// Height and width. Zeros for a sample that cannot be read, which fails when its turn comes.
using Sides = std::pair<int64_t, int64_t>;

class Discarder final : public SampleWriter {
 public:
  explicit Discarder(std::vector<Field> fields) : fields_(std::move(fields)) {}
  void* place(size_t field, const Shape& shape) override {
    return memory_.reserve(shape.bytes(fields_[field].dtype) + 1);
  }

 private:
  std::vector<Field> fields_;
  Scratch<uint8_t> memory_;
};

// Finds the size of a sample's image after `op_count` ops, and decodes nothing.
class Gauge {
 public:
  Gauge(const Dataset& dataset, size_t op_count)
      : dataset_(dataset), op_count_(op_count), discarder_(dataset.fields(op_count)) {}

  Sides measure(const Key& key) try {
    Shape sides;
    const Trace trace{.op_count = op_count_, .image_sides = &sides};
    dataset_.produce(key, discarder_, workspace_, &trace);
    return {sides.dimensions()[0], sides.dimensions()[1]};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::data)
      fail(error.kind(), "{}: {}", dataset_.name(key), error.what());
    return {};
  }

 private:
  const Dataset& dataset_;
  size_t op_count_;
  Discarder discarder_;
  Workspace workspace_;
};

std::vector<Sides> measure_all(const Dataset& dataset, size_t op_count) {
  std::vector<Sides> all(dataset.length());
  const std::vector<std::string> tasks((all.size() + kSamplesPerTask - 1) / kSamplesPerTask,
                                       "buckets");
  shards::share_work(formatted("measuring {} images", all.size()), tasks,
                     [&](const shards::Attempt& task) {
                       Gauge gauge(dataset, op_count);
                       const uint64_t first = task.shard * kSamplesPerTask;
                       for (uint64_t index = first;
                            index < std::min(all.size(), first + kSamplesPerTask); ++index) {
                         Interruption::check();
                         all[index] = gauge.measure({.index = index});
                       }
                       return true;
                     });
  return all;
}

void require_steady_sizes(const Dataset& dataset) {
  Gauge gauge(dataset, kAllOps);
  for (uint64_t trial = 0; trial < kTrials; ++trial) {
    const uint64_t index = dataset.length() * trial / kTrials;
    const Sides first = gauge.measure({.index = index});
    for (uint64_t seed = 1; seed < kTrials; ++seed) {
      if (gauge.measure({.seed = seed, .index = index}) == first) continue;
      fail(ErrorKind::argument,
           "buckets: the size of {} is random; end the transform with ResizeToBucket and let no "
           "random op change the aspect ratio before it, or give `ratios` to group the images as "
           "they are stored",
           dataset.name({.index = index}));
    }
  }
}

void build_bucket_index(const Value& arguments, IndexWriter& index) {
  arguments["group_size"].integer(1, kMaxGroupSize);
  std::vector<double> ratios;
  if (const Value given = arguments["ratios"]; !given.is_null()) {
    for (const Value& ratio : given.list()) ratios.push_back(ratio.number(1e-6, 1e6));
    if (ratios.empty() || ratios.size() > kMaxBuckets)
      given.reject(formatted("1 to {} numbers", kMaxBuckets));
  }
  const std::unique_ptr<Dataset> whole = build_and_open(arguments["data"], index);
  require_indexed(*whole, "buckets");
  if (whole->length() == 0 ||
      !std::ranges::contains(whole->fields(), FieldKind::image, &Field::kind)) {
    fail(ErrorKind::argument, "buckets needs a dataset that has images");
  }
  if (ratios.empty()) require_steady_sizes(*whole);

  std::map<Sides, std::vector<uint64_t>> buckets;
  std::vector<uint64_t> unreadable;
  for (const auto [number, sides] :
       std::views::enumerate(measure_all(*whole, ratios.empty() ? kAllOps : 0))) {
    if (sides == Sides()) {
      unreadable.push_back(number);
      continue;
    }
    const auto distance = [&](double ratio) {
      return ratio_distance(ratio, 1.0 * sides.second / sides.first);
    };
    buckets[ratios.empty()
                ? sides
                : Sides(std::ranges::min_element(ratios, {}, distance) - ratios.begin(), 0)]
        .push_back(number);
  }
  if (buckets.size() > kMaxBuckets) {
    fail(ErrorKind::argument,
         "buckets: the images have {} sizes, and the limit is {}; end the transform with "
         "ResizeToBucket",
         buckets.size(), kMaxBuckets);
  }
  // Where they are the most easily replaced.
  const auto largest = std::ranges::max_element(
      buckets, {}, [](const auto& bucket) { return bucket.second.size(); });
  std::vector<uint64_t>& hosts = buckets[largest == buckets.end() ? Sides() : largest->first];
  hosts.append_range(unreadable);
  std::ranges::sort(hosts);

  std::vector<uint64_t> members;
  std::vector<uint64_t> ends;
  for (const auto& [sides, own] : buckets) {
    members.append_range(own);
    ends.push_back(members.size());
  }
  index.add(members);
  index.add(ends);
}

class Buckets final : public Reordered {
 public:
  Buckets(const Value& arguments, IndexReader& index)
      : whole_(open_dataset(arguments["data"], index)),
        members_(index.next<uint64_t>()),
        ends_(index.next<uint64_t>()),
        group_size_(arguments["group_size"].integer(1, kMaxGroupSize)) {}

  uint64_t length() const override { return members_.size(); }
  std::vector<Field> fields(size_t op_count) const override { return whole_->fields(op_count); }
  std::vector<std::string> classes() const override { return whole_->classes(); }
  std::span<const int64_t> targets() const override { return whole_->targets(); }
  Origin locate(const Key& key) const override { return whole_->locate(key); }
  std::unique_ptr<Plan> plan(bool shuffle) const override {
    return std::make_unique<BucketOrder>(members_, ends_, group_size_, shuffle);
  }

  Fingerprints fingerprints() const override {
    const auto [data, pipeline] = whole_->fingerprints();
    return {Hash().add(data).add(bytes_of(members_)).add(bytes_of(ends_)).add(group_size_).value(),
            pipeline};
  }

  // From the same bucket, or it would not fit the batch.
  Key replacement(const Key& key, uint64_t attempt) const override {
    uint64_t start = 0;
    for (const uint64_t end : ends_) {
      const std::span own = members_.subspan(start, end - start);
      if (std::ranges::binary_search(own, key.index)) return replacement_among(own, key, attempt);
      start = end;
    }
    return key;
  }

 private:
  std::unique_ptr<Dataset> whole_;
  std::span<const uint64_t> members_;  // rising within each bucket
  std::span<const uint64_t> ends_;
  uint64_t group_size_;
};

const DatasetRegistration registration(
    {"buckets",
     "Orders a dataset in groups of `group_size` images of one size, or of the nearest of "
     "`ratios`.",
     {{"data", Takes::dataset}, {"group_size", Takes::integer}, {"ratios", Takes::numbers, "null"}},
     build_bucket_index,
     open_as<Buckets>});

}  // namespace
}  // namespace loaderd
