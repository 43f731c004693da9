#include "workers/tasks/dataset_producer.hpp"

#include <algorithm>

#include "loader/base/hash.hpp"
#include "workers/tasks/collate.hpp"

namespace loaderd {
namespace {

// Reading ahead costs system calls, so it is done only for a while after reads were slow.
constexpr uint64_t kSlowReadNanoseconds = 100'000;
constexpr int kReadAheadRuns = 64;

// Fields of fixed shape go straight to their row of the batch, and others to new space in the slot.
class SlotWriter final : public SampleWriter {
 public:
  SlotWriter(std::span<const Field> fields, Slot& slot, uint32_t sample)
      : fields_(fields), slot_(slot), sample_(sample), placed_(fields.size()) {}

  void* place(size_t number, const Shape& shape) override {
    const Field& field = fields_[number];
    TensorRecord& tensor = placed_[number] = TensorRecord::describe(field, shape);
    const uint64_t bytes = shape.bytes(field.dtype);
    if (field.shape) {
      const Extent all = slot_.view<TensorRecord>(slot_.header().fixed_tensors)[number].data;
      tensor.data = {all.offset + sample_ * bytes, bytes};
    } else {
      tensor.data = slot_.allocate(bytes);
    }
    return slot_.writable(tensor.data);
  }

  uint8_t* place_staged_image(size_t number, size_t bytes) {
    placed_[number] = TensorRecord::describe(fields_[number], *fields_[number].shape);
    return slot_.writable(placed_[number].data = slot_.allocate(bytes));
  }

  std::span<const TensorRecord> placed() const { return placed_; }

 private:
  std::span<const Field> fields_;
  Slot& slot_;
  uint32_t sample_;
  std::vector<TensorRecord> placed_;
};

// A batch op needs the finished images, and only a fixed shape is known to suit the whole batch.
// The kernels make one RGB image of a sample.
std::optional<size_t> find_field_to_stage(std::span<const Field> fields,
                                          const ProducerOptions& options) {
  if (!options.make_stager || options.batch_transform ||
      std::ranges::count(fields, FieldKind::image, &Field::kind) != 1) {
    return std::nullopt;
  }
  const auto image = std::ranges::find(fields, FieldKind::image, &Field::kind);
  if (!image->shape || image->in_list) return std::nullopt;
  const std::span<const int64_t> sides = image->shape->dimensions();
  const bool is_rgb = (image->channels_last ? sides.back() : sides.front()) == kChannels;
  return is_rgb ? std::optional<size_t>(image - fields.begin()) : std::nullopt;
}

}  // namespace

uint64_t digest_of(uint64_t index, std::span<const TensorRecord> tensors, Slot& slot, Bytes image) {
  Hash hash;
  hash.add(index);
  for (const TensorRecord& tensor : tensors) {
    hash.add(bytes_of(tensor.shape.dimensions()))
        .add(image.empty() || tensor.kind != FieldKind::image ? slot.text(tensor.data)
                                                              : text_of(image));
  }
  return hash.value();
}

DatasetProducer::DatasetProducer(std::shared_ptr<const Dataset> dataset,
                                 const ProducerOptions& options)
    : dataset_(std::move(dataset)), fields_(dataset_->fields()), options_(options) {
  if (options.batch_transform) {
    batch_transform_ = std::make_unique<BatchTransform>(
        *options.batch_transform, fields_, dataset_->classes().size(), dataset_->targets());
  }
  staged_field_ = find_field_to_stage(fields_, options);
  if (staged_field_) stager_ = options.make_stager();
}

bool DatasetProducer::has_finish() const {
  return batch_transform_ || std::any_of(fields_.begin(), fields_.end(),
                                         [](const Field& field) { return !field.shape; });
}

void DatasetProducer::run(const Task& task, Slot& slot, CurrentSample& current) {
  workspace_.clock.restart();
  if (task.is_finish) {
    workspace_.clock.enter(Stage::transform);
    collate(*dataset_, fields_, batch_transform_.get(), slot);
  } else {
    if (runs_to_read_ahead_ > 0) {
      --runs_to_read_ahead_;
      workspace_.clock.enter(Stage::read);
      read_ahead(slot.samples().subspan(task.first, task.count));
    }
    for (uint32_t sample = task.first; sample < task.first + task.count; ++sample) {
      if (slot.header().cancelled) break;
      if (!slot.samples()[sample].outcome.is(Outcome::Status::pending)) continue;
      current.enter(static_cast<int32_t>(sample));
      make_or_replace(slot, sample);
    }
  }
  const StageTimes times = workspace_.clock.restart();
  if (times[static_cast<size_t>(Stage::read)] > task.count * kSlowReadNanoseconds) {
    runs_to_read_ahead_ = kReadAheadRuns;
  }
  slot.add_times(times);
}

void DatasetProducer::read_ahead(std::span<const SampleRecord> samples) {
  for (const SampleRecord& record : samples) {
    try {
      dataset_->read_ahead(record.key, workspace_);
    } catch (const Error&) {
      continue;  // It comes up again, with its name, when the sample is made.
    }
  }
}

void DatasetProducer::make_or_replace(Slot& slot, uint32_t sample) {
  SampleRecord& record = slot.samples()[sample];
  std::string first_failure;
  for (uint64_t attempt = 0; attempt <= kReplacementAttempts; ++attempt) {
    const Key key = attempt == 0
                        ? record.key
                        : dataset_->replacement_among(slot.view<uint64_t>(slot.header().payload),
                                                      record.key, attempt);
    try {
      make(key, slot, sample);
      record.replaced = attempt > 0;
      if (record.replaced) record.outcome.message = slot.store(bytes_of(first_failure));
      return record.outcome.succeed();
    } catch (...) {
      const Error error = current_error();
      const std::string message = formatted("{}: {}", dataset_->name(key), error.what());
      // Only a fault of the data is the same on every run, and so only that may change the stream.
      if (!options_.replace_bad_samples || error.kind() != ErrorKind::data) {
        return slot.fail(record.outcome, {error.kind(), message});
      }
      if (attempt == 0) first_failure = message;
    }
  }
  slot.fail(record.outcome, {ErrorKind::data, formatted("{}; {} replacements failed too",
                                                        first_failure, kReplacementAttempts)});
}

void DatasetProducer::make(const Key& key, Slot& slot, uint32_t sample) {
  SlotWriter writer(fields_, slot, sample);
  SampleRecord& record = slot.samples()[sample];
  auto& images = workspace_.get<ImageWork>();
  if (stager_) {
    images.stage = [&](size_t field, const Recipe& recipe, const TensorFormat& format) {
      stager_->stage(recipe, format, /*on_cpu=*/record.declined, images, workspace_.clock,
                     [&](size_t bytes) { return writer.place_staged_image(field, bytes); });
    };
  }
  images.decode_path.reset();
  dataset_->produce(key, writer, workspace_);
  workspace_.clock.enter(Stage::other);
  record.index = key.index;
  record.decode_path = images.decode_path;
  if (options_.digest && !stager_) record.digest = digest_of(key.index, writer.placed(), slot);
  if (has_finish() || stager_) record.outcome.tensors = slot.store(bytes_of(writer.placed()));
}

}  // namespace loaderd
