#include "diagnosis.hpp"

#include <cmath>

#include "blame.hpp"
#include "paths.hpp"
#include "setup.hpp"
#include "terminal.hpp"

namespace loaderd::cli {
namespace {

// Relative paths are taken from where the run was started.
Dataset reopen(const Json& header) {
  const std::filesystem::path started = header["directory"].text();
  return Dataset(change_parts(header["description"], [&](const Json& part) {
                   return anchor_paths(part, started, Anchoring::prefer_folder);
                 }).dump());
}

// Whether the sample, made again from the files as they are now, is what the log says.
bool is_reproduced(const Dataset& dataset, const LoggedSample& sample) {
  const Json& header = sample.stretch->header;
  const ScratchFolder folder;
  const std::string path = folder.path() / "log";
  const Setup setup{.options = alone(Json::object({{"num_workers", uint64_t{0}},
                                                   {"shuffle", header["order"] == "shuffled"},
                                                   {"seed", sample.key.seed},
                                                   {"on_error", "replace"},
                                                   {"digest_log", path}}))};
  Loader loader = setup.load(dataset);
  seek(loader, sample.place.epoch, sample.place.position);
  loader.next();
  const Log log(path);
  return !log.lanes().empty() && LaneReader(log.lanes().at(0)).front()->digest == sample.digest;
}

std::string explain_vanished(const Dataset& dataset, const Difference& difference) {
  const bool is_a = is_reproduced(dataset, *difference.a);
  if (!is_a && !is_reproduced(dataset, *difference.b)) {
    return "Made again here and now, the sample is as neither had it. So the runs read other bytes "
           "from the file, or ran other versions of loaderd.";
  }
  const char* const other = is_a ? "B" : "A";
  const std::string start = formatted(
      "Made again here and now, the sample is as {} had it. So {} read other bytes from the file",
      is_a ? "A" : "B", other);
  if (difference.a->stretch->header["pixels"] == difference.b->stretch->header["pixels"]) {
    return start + ", or ran another version of loaderd.";
  }
  return start +
         ", or has an op that loaderd's changelog lists. The releases' pixels differ in those.";
}

std::string explain_order(const Json& a, const Json& b) {
  const char* start = "The runs took different samples here";
  if (a["order"] != b["order"]) return formatted("{}: they are ordered differently.", start);
  if (a["dataset"] != b["dataset"]) return formatted("{}: their datasets differ.", start);
  if (a["seed"] != b["seed"]) return formatted("{}: their seeds differ.", start);
  return formatted("{}: a sampler chose differently, or a bad sample was replaced.", start);
}

// All that can be said with no description, as for a Python dataset.
std::string explain_content(const Json& a, const Json& b) {
  const char* start = "The same sample came out differently";
  if (a["seed"] != b["seed"]) return formatted("{}, and the seeds differ.", start);
  return formatted(
      "{}. Either the dataset's code or files changed, or it does not repeat; "
      "loaderd.verify(dataset) tells which, and names the field.",
      start);
}

std::string explain_op(const Json& op) {
  if (op.is_null()) return "The samples differ as they are read, before any op.";
  if (op["a"].is_null() || op["b"].is_null()) {
    return formatted("The samples part at {}, which only {} has.", op["name"].text(),
                     op["a"].is_null() ? "B" : "A");
  }
  if (op["a"]["name"] != op["b"]["name"]) {
    return formatted("The samples part where A has {} and B has {}.", op["a"]["name"].text(),
                     op["b"]["name"].text());
  }
  return formatted(
      "The samples part at {}, which {}.", op["name"].text(),
      op["a"]["drew"] == op["b"]["drew"] ? "has other arguments" : "drew other parameters");
}

bool is_same_index(const Difference& difference) {
  return difference.a->key.index == difference.b->key.index &&
         difference.a->key.source == difference.b->key.source;
}

// Throws if either dataset cannot be read any more.
Json look_at_data(const Json& found, const Difference& difference) {
  const Dataset dataset_a = reopen(difference.a->stretch->header);
  const Dataset dataset_b = reopen(difference.b->stretch->header);
  const Subject a{dataset_a, difference.a->key};
  const Subject b{dataset_b, difference.b->key};
  Json named = found.with(
      {{"a", found["a"].with({{"file", a.file()}})}, {"b", found["b"].with({{"file", b.file()}})}});
  if (!is_same_index(difference)) return named;
  const Json blamed = blame(a, b);
  return named.with(blamed.members())
      .with({{"cause", blamed.is_null() ? explain_vanished(dataset_a, difference)
                                        : explain_op(blamed["op"])}});
}

Json describe(const std::optional<LoggedSample>& sample) {
  if (!sample) return {};
  return Json::object({{"step", sample->step},
                       {"rank", sample->stretch->header["rank"]},
                       {"index", sample->key.index},
                       {"source", uint64_t{sample->key.source}},
                       {"digest", hex(sample->digest)}});
}

void print_side(const char* name, const Json& sample, const Json& op) {
  if (sample.is_null()) return say("  {}: nothing", name);
  say("  {}: sample {}{}, in step {} of rank {}", name, sample["index"].count(),
      sample["file"].is_null() ? "" : ", " + sample["file"].text(), sample["step"].count(),
      sample["rank"].count());
  if (op.is_null()) return;
  say("     op {} is {}{}", op["number"].count(), op["name"].text(),
      op["drew"].members().empty() ? "" : " " + op["drew"].dump());
}

void print_fields(const char* when, const Json& fields) {
  const auto show = [](const Json& value) {
    if (value.is_text()) return value.text();
    const double number = value.is_null() ? NAN : value.number();
    // `{}` would write the label 100000 as 1e+05.
    const bool is_whole = number == std::trunc(number) && std::abs(number) < 1e16;
    return is_whole ? formatted("{:.0f}", number) : formatted("{}", number);
  };
  for (const Json& field : fields.items()) {
    if (field["values"].is_null()) {
      say("  {}, {} is {} in A and {} in B", when, field["field"].text(), show(field["a"]),
          show(field["b"]));
    } else {
      say("  {}, {} differs in {} of {} values, by up to {:.4g} and by {:.3g} on average", when,
          field["field"].text(), field["differing"].count(), field["values"].count(),
          field["largest"].number(), field["mean"].number());
    }
  }
}

}  // namespace

Json diagnose(const Difference& difference) {
  const LoggedSample& sample = difference.either();
  Json found = Json::object({{"epoch", sample.place.epoch},
                             {"step", sample.step},
                             {"position", sample.place.position},
                             {"a", describe(difference.a)},
                             {"b", describe(difference.b)}});
  const auto because = [&](const std::string& cause) { return found.with({{"cause", cause}}); };
  if (!difference.a || !difference.b) {
    return because(
        formatted("{} delivered nothing here: a batch failed, it left the epoch early, or its "
                  "epoch is shorter.",
                  difference.a ? "B" : "A"));
  }
  const Json& a = difference.a->stretch->header;
  const Json& b = difference.b->stretch->header;
  found = because(is_same_index(difference) ? explain_content(a, b) : explain_order(a, b));
  if (a["description"].is_null() || b["description"].is_null()) return found;
  try {
    return look_at_data(found, difference);
  } catch (const std::runtime_error& error) {
    if (!is_same_index(difference)) return found;
    return because(
        formatted("The same sample came out differently. It cannot be made again, to "
                  "find the op: {}",
                  error.what()));
  }
}

void print_diagnosis(const Json& diagnosis) {
  say("The first difference is in epoch {}, step {}, at position {}.", diagnosis["epoch"].count(),
      diagnosis["step"].count(), diagnosis["position"].count());
  print_side("A", diagnosis["a"], diagnosis["op"]["a"]);
  print_side("B", diagnosis["b"], diagnosis["op"]["b"]);
  say("{}", diagnosis["cause"].text());
  if (diagnosis["fields"] != diagnosis["delivered"]) print_fields("There", diagnosis["fields"]);
  print_fields("As delivered", diagnosis["delivered"]);
}

}  // namespace loaderd::cli
