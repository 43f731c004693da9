#include "setup.hpp"

#include <strings.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "paths.hpp"
#include "photos.hpp"
#include "terminal.hpp"

namespace loaderd::cli {
namespace {

namespace fs = std::filesystem;

// The library's own limit.
constexpr size_t kMaxJsonBytes = size_t{64} << 20;

constexpr const char* kTrain =
    R"({"op": "RandomResizedCrop", "size": 224}, {"op": "RandomHorizontalFlip"})";
constexpr const char* kEval = R"({"op": "Resize", "size": 256}, {"op": "CenterCrop", "size": 224})";
constexpr const char* kNormalize =
    R"({"op": "Normalize", "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]})";

// A pattern of shards may begin with a brace too, but has no quote.
bool is_literal(const std::string& argument) {
  const size_t start = argument.find_first_not_of(" \t\r\n");
  return start != std::string::npos && std::strchr("{[", argument[start]) != nullptr &&
         argument.find_first_of("\"':") != std::string::npos &&
         !fs::exists(argument.substr(0, 255));
}

// As PowerShell's `>` writes it.
std::string from_utf16(std::string_view bytes, const std::string& origin) try {
  std::u16string units(bytes.size() / 2, u'\0');
  std::memcpy(units.data(), bytes.data(), 2 * units.size());
  return fs::path(units).string();
} catch (const fs::filesystem_error&) {
  fail("{} begins like UTF-16 text, but is not", origin);
}

Json read_json(const std::string& argument) {
  if (is_literal(argument)) return Json::parse(argument, "the argument");
  std::ifstream file(argument, std::ios::binary);
  if (!file || fs::is_directory(argument))
    fail("cannot read {}: {}", argument, std::strerror(file ? EISDIR : errno));
  std::string text;
  for (char block[4096]; file.read(block, sizeof block).gcount() > 0;) {
    text.append(block, file.gcount());
    if (text.size() > kMaxJsonBytes) fail("{} is past the limit of 64 MiB of JSON", argument);
  }
  return Json::parse(text.starts_with("\xFF\xFE") ? from_utf16(text, argument) : text, argument);
}

// A shard's first bytes, a length, may happen to be the same; but then a zero follows.
bool begins_like_an_object(const std::string& path) {
  char start[4] = {};
  std::ifstream file(path);
  for (char& letter : start) file >> letter;
  return start[0] == '{' && start[1] == '"' && start[2] != '\0' && start[3] != '\0';
}

bool is_description(const std::string& data) {
  // A pipe, as from the shell's <(...), can be nothing else.
  if (is_literal(data) || fs::is_fifo(data)) return true;
  return fs::is_regular_file(data) &&
         (strcasecmp(fs::path(data).extension().c_str(), ".json") == 0 ||
          begins_like_an_object(data));
}

Json read_description(const std::string& data) {
  Json description = read_json(data);
  if (!description["dataset"].is_text()) {
    fail(R"(a description is an object such as {{"dataset": "ImageFolder", "root": "train"}}, )"
         "not {:.80}",
         description.dump());
  }
  if (is_literal(data) || !fs::is_regular_file(data)) return description;
  const fs::path folder = fs::path(data).parent_path();
  return change_parts(description, [&](const Json& part) {
    return anchor_paths(part, folder, Anchoring::refuse_both);
  });
}

Json read_pipeline(const std::string& pipeline) {
  if (pipeline == "train" || pipeline == "eval") {
    return Json::parse(formatted("[{}, {}]", pipeline == "train" ? kTrain : kEval, kNormalize));
  }
  if (pipeline == "[]") return Json::list({});
  if (!is_literal(pipeline) && !fs::exists(pipeline)) {
    fail("--pipeline must be train, eval or a JSON file of ops, and there is no file '{}'",
         pipeline);
  }
  const Json given = read_json(pipeline);
  return given["transform"].is_null() ? given : given["transform"];
}

Json read_options(const Flags& flags, const Json& described) {
  if (!described.is_null() && !described.is_object()) {
    fail(R"("loader" must be an object of options, not {:.80})", described.dump());
  }
  Json options = Json::object({{"shuffle", flags.pipeline != "eval"}, {"seed", uint64_t{0}}})
                     .with(described.members());
  if (!options["distributed"].is_true() && options["world_size"].is_null() &&
      options["rank"].is_null()) {
    options = alone(options);
  }
  // A run of ours must not write into the log of a training run.
  options = options.with({{"digest_log", Json()}});
  const auto apply = [&](const char* key, const auto& flag) {
    if (flag) options = options.with({{key, *flag}});
  };
  apply("num_workers", flags.workers);
  apply("batch_size", flags.batch_size);
  apply("seed", flags.seed);
  apply("shuffle", flags.shuffle);
  apply("device", flags.device);
  apply("device_decode", flags.device_decode);
  return options;
}

}  // namespace

Setup Setup::read(const Flags& flags, uint32_t photo_count) {
  Setup setup{.name = flags.data.value_or("generated JPEGs")};
  Json pipeline = flags.pipeline ? read_pipeline(*flags.pipeline) : Json();
  if (flags.data && is_description(*flags.data)) {
    setup.description = read_description(*flags.data);
    if (is_literal(*flags.data)) setup.name = "the description";
  } else {
    if (!flags.data) {
      setup.generated = std::make_shared<ScratchFolder>();
      write_photos(setup.generated->path(), photo_count);
    }
    setup.description = describe_path(flags.data ? fs::path(*flags.data) : setup.generated->path());
    const bool has_images = setup.description["dataset"] != "PointClouds";
    if (!flags.pipeline && has_images) pipeline = read_pipeline("train");
  }
  setup.options = read_options(flags, setup.description["loader"]);
  setup.description = setup.description.with({{"loader", Json()}});
  if (!pipeline.is_null()) {
    setup.description = change_parts(
        setup.description, [&](const Json& part) { return part.with({{"transform", pipeline}}); });
  }
  return setup;
}

Json Setup::batch_size(const Dataset& dataset, uint64_t usual) const {
  if (!options["batch_size"].is_null()) return options["batch_size"];
  const Json info = Json::parse(dataset.info());
  if (const uint64_t group = info["group_size"].count(); group > 0) return std::min(usual, group);
  // Detection trains on few, large images.
  constexpr uint64_t kUsualWithBoxes = 8;
  const auto is_boxes = [](const Json& field) { return field["kind"] == "boxes"; };
  if (std::ranges::any_of(info["fields"].items(), is_boxes))
    return std::min(usual, kUsualWithBoxes);
  return can_batch(dataset) ? usual : 1;
}

bool can_batch(const Dataset& dataset) {
  const Json info = Json::parse(dataset.info());
  return info["group_size"].count() > 0 ||
         std::ranges::none_of(info["fields"].items(), [](const Json& field) {
           return field["kind"] == "image" && field["shape"].is_null() &&
                  !field["by_sample"].is_true();
         });
}

Json alone(const Json& options) {
  return options.with({{"rank", uint64_t{0}}, {"world_size", uint64_t{1}}});
}

std::optional<Batch> next_batch(Loader& loader) try {
  return loader.next();
} catch (const Error& error) {
  if (error.status() != LOADERD_ERROR_DATA) throw;
  throw Error(error.status(),
              formatted("{} (`loaderd check` lists all bad samples)", error.what()).c_str());
}

void seek(Loader& loader, uint64_t epoch, uint64_t position) {
  const Json state = Json::parse(loader.save_state());
  loader.load_state(state.with({{"epoch", epoch}, {"position", position}}).dump());
}

Json change_parts(const Json& description, const std::function<Json(const Json&)>& change) {
  if (description["data"].is_object()) {
    return description.with({{"data", change_parts(description["data"], change)}});
  }
  std::vector<Json> parts = description["datasets"].items();
  if (!description["datasets"].is_list() || parts.empty()) return change(description);
  for (Json& part : parts) part = change_parts(part, change);
  return description.with({{"datasets", Json::list(parts)}});
}

std::vector<Json> parts_of(const Json& description) {
  if (description["dataset"] == "balance" || description["dataset"] == "buckets") {
    return parts_of(description["data"]);
  }
  if (description["dataset"] != "mix" || description["datasets"].items().empty()) {
    return {description};
  }
  std::vector<Json> parts;
  for (const Json& part : description["datasets"].items()) parts.append_range(parts_of(part));
  return parts;
}

Json first_leaf_of(const Json& description) {
  std::vector<Json> leaves;
  change_parts(description, [&](const Json& leaf) { return leaves.emplace_back(leaf); });
  return leaves.front();
}

}  // namespace loaderd::cli
