#include "workers/trainer/options.hpp"

#include <algorithm>
#include <charconv>

#include "workers/trainer/rank_environment.hpp"

namespace loaderd {
namespace {

constexpr int64_t kMaxWorldSize = 1 << 20;
constexpr int64_t kMaxPrefetch = kMaxSlots / 2;

Value with_defaults(std::string_view json) {
  return Value::parse(json, "the loader's options")
      .bind("Loader", {{"batch_size", "1"},
                       {"shuffle", "false"},
                       {"seed", "0"},
                       {"num_workers", "null"},
                       {"drop_last", "false"},
                       {"pad", "null"},
                       {"batch_transform", "null"},
                       {"prefetch", "null"},
                       {"timeout", "300"},
                       {"device", R"("cpu")"},
                       {"device_decode", "false"},
                       {"on_error", R"("raise")"},
                       {"max_error_rate", "0.01"},
                       {"digest", "false"},
                       {"digest_log", "null"},
                       {"distributed", "null"},
                       {"rank", "null"},
                       {"world_size", "null"},
                       {"sampler", "null"},
                       {"data_may_change", "false"}});
}

std::optional<DeviceChoice> read_device(const Value& options) {
  constexpr std::string_view kNumbered = "cuda:";
  const bool decodes = options["device_decode"].boolean();
  std::string name = options["device"].text();
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  if (name == "cuda") return DeviceChoice{std::nullopt, decodes};
  if (name.starts_with(kNumbered)) {
    uint16_t id = 0;
    const char* const end = name.data() + name.size();
    const auto [rest, error] = std::from_chars(name.data() + kNumbered.size(), end, id);
    if (error == std::errc() && rest == end) return DeviceChoice{id, decodes};
  }
  if (name != "cpu") options["device"].reject(R"("cpu", "cuda" or a GPU such as "cuda:1")");
  if (decodes) fail(ErrorKind::argument, R"(device_decode needs device="cuda")");
  return std::nullopt;
}

decltype(ProducerOptions::make_stager) stager_for(std::optional<DeviceChoice> device,
                                                  MakeStager make) {
  if (!device) return nullptr;
  return [make, decodes = device->decodes] { return make(decodes); };
}

ProducerOptions read_producer_options(const Value& options, MakeStager make_stager) {
  const Value batch_ops = options["batch_transform"];
  const bool has_batch_ops = !batch_ops.is_null() && !batch_ops.one_or_many().empty();
  return {.digest = options["digest"].boolean() || !options["digest_log"].is_null(),
          .replace_bad_samples = options["on_error"].choice({"raise", "replace"}) == 1,
          .batch_transform = has_batch_ops ? std::optional(batch_ops) : std::nullopt,
          .make_stager = stager_for(read_device(options), make_stager)};
}

void read_ranks(const Value& options, Sharding& sharding) {
  const Value distributed = options["distributed"];
  if (!options["rank"].is_null() || !options["world_size"].is_null()) {
    if (options["rank"].is_null() || options["world_size"].is_null()) {
      fail(ErrorKind::argument, "give both rank and world_size, or distributed=True");
    }
    const int64_t world_size = options["world_size"].integer(1, kMaxWorldSize);
    sharding.world_size = world_size;
    sharding.rank = options["rank"].integer(0, world_size - 1);
    return;
  }
  if (!distributed.is_null() && !distributed.boolean()) return;
  const auto launcher = find_rank_environment();
  if (!launcher || launcher->world_size == 1) {
    if (!distributed.is_null()) refuse_world_without_rank();
    return;
  }
  if (distributed.is_null()) {
    fail(
        ErrorKind::argument,
        "{} started {} ranks, and each would get the same data; pass distributed=True to shard it, "
        "or distributed=False if that is what you want",
        launcher->name, launcher->world_size);
  }
  if (launcher->world_size > kMaxWorldSize) {
    fail(ErrorKind::argument, "the world size is past the limit of {}", kMaxWorldSize);
  }
  sharding.rank = launcher->rank;
  sharding.world_size = launcher->world_size;
}

Pad read_pad(const Value& pad) {
  if (!pad.is_text()) return pad.boolean() ? Pad::starved_ranks : Pad::never;
  if (pad.text() != "equal") pad.reject(R"(true, false or "equal")");
  return Pad::equal_shares;
}

Sampler read_sampler(const Value& sampler) {
  const int64_t world_size = sampler["world_size"].integer(1, kMaxWorldSize);
  return {sampler["name"].text(), static_cast<uint32_t>(sampler["rank"].integer(0, world_size - 1)),
          static_cast<uint32_t>(world_size)};
}

// Enough batches to keep every worker busy while the trainer takes one.
uint32_t default_prefetch(uint64_t worker_count, uint64_t batch_size) {
  constexpr uint64_t kSamplesPerWorker = 32;
  return std::clamp<uint64_t>(worker_count * kSamplesPerWorker / batch_size, 3, 64);
}

}  // namespace

Options Options::parse(std::string_view json, MakeStager make_stager) {
  const Value given = with_defaults(json);
  Options options{.json = std::string(json),
                  .seed = given["seed"].unsigned_integer(),
                  .shuffle = given["shuffle"].boolean(),
                  .max_error_rate = given["max_error_rate"].number(0, 1),
                  .device = read_device(given),
                  .producer = read_producer_options(given, make_stager)};
  if (!given["digest_log"].is_null()) options.digest_log = given["digest_log"].text();
  options.data_may_change = given["data_may_change"].boolean();
  if (!given["pad"].is_null()) options.pad = read_pad(given["pad"]);
  options.sharding.batch_size = given["batch_size"].integer(1, kMaxBatchSize);
  options.sharding.drop_last = given["drop_last"].boolean();
  read_ranks(given, options.sharding);
  options.rank_given = !given["rank"].is_null();
  if (!given["sampler"].is_null()) options.sampler = read_sampler(given["sampler"]);

  const Value workers = given["num_workers"];
  options.worker_count =
      workers.is_null() ? default_worker_count() : workers.integer(0, kMaxWorkers);
  // A batch keeps its slot while it is uploaded ahead.
  const uint32_t uploading = options.device ? kUploadsAhead : 0;
  options.prefetch =
      given["prefetch"].is_null()
          ? default_prefetch(options.worker_count, options.sharding.batch_size) + uploading
          : given["prefetch"].integer(1, kMaxPrefetch);
  if (options.worker_count == 0) options.prefetch = 1;
  if (!given["timeout"].is_null()) options.timeout_seconds = given["timeout"].number(0);
  return options;
}

ProducerOptions parse_producer_options(std::string_view json, MakeStager make_stager) {
  return read_producer_options(with_defaults(json), make_stager);
}

}  // namespace loaderd
