#include "paths.hpp"

#include <fnmatch.h>
#include <glob.h>

#include <algorithm>
#include <loaderd.hpp>
#include <regex>
#include <set>

#include "terminal.hpp"

namespace loaderd::cli {
namespace {

namespace fs = std::filesystem;

// Links may lead in circles.
constexpr int kMaxFolderDepth = 6;

struct Kind {
  const char* dataset;
  const char* names;
};

constexpr Kind kImages{"ImageFolder", "*.@(jpg|jpeg|png|ppm|bmp|pgm|tif|tiff|webp)"};
constexpr Kind kClouds{"PointClouds", "*.@(npy|bin)"};
constexpr Kind kList{"FileList", "*.@(csv|tsv|txt|lst)"};
constexpr Kind kShards[] = {
    {"WebDataset", "*.@(tar|tar.gz|tgz)"},
    {"RecordIO", "*.rec"},
    {"TFRecord", "*@(.tfrec?(ord|ords)?(-+([0-9]))|-of-+([0-9]))?(.gz)"},
};

constexpr std::pair<const char*, const char*> kSegmentationFolders[] = {
    {"images", "masks"}, {"JPEGImages", "SegmentationClass"}};

bool is_named_like(const fs::path& path, const Kind& kind) {
  return fnmatch(kind.names, path.filename().c_str(), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

// What a pattern matches. The library expands ranges such as {000..009}; here any text will do.
std::vector<fs::path> matches(std::string pattern) {
  if (fs::exists(pattern)) return {pattern};
  for (size_t open = 0; (open = pattern.find('{')) != std::string::npos;) {
    pattern.replace(open, std::min(pattern.find('}', open), pattern.size()) - open + 1, "*");
  }
  glob_t found{};
  glob(pattern.c_str(), GLOB_TILDE, nullptr, &found);
  std::vector<fs::path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

struct Listing {
  std::set<fs::path> folders;
  std::set<fs::path> files;

  explicit Listing(const fs::path& folder) {
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(folder, error)) {
      const std::string name = entry.path().filename();
      if (name.starts_with('.') || name == "__MACOSX") continue;
      std::error_code dangling;
      (entry.is_directory(dangling) ? folders : files).insert(entry.path());
    }
    if (error) fail("cannot list {}: {}", folder.string(), error.message());
  }

  std::vector<Json> files_of(const Kind& kind) const {
    std::vector<Json> found;
    for (const fs::path& file : files) {
      if (is_named_like(file, kind)) found.emplace_back(file.string());
    }
    return found;
  }

  bool folders_hold(const Kind& kind, int depth = kMaxFolderDepth) const {
    return depth > 0 && std::ranges::any_of(folders, [&](const fs::path& folder) {
             const Listing inner(folder);
             return !inner.files_of(kind).empty() || inner.folders_hold(kind, depth - 1);
           });
  }
};

// The arguments that are paths. The first says where a dataset of this kind lies.
std::vector<std::string> path_arguments(const Json& kind) {
  static const Json catalog = Json::parse(detail::json(loaderd_catalog));
  std::vector<std::string> names;
  for (const Json& known : catalog["datasets"].items()) {
    if (known["name"] != kind) continue;
    for (const Json& parameter : known["parameters"].items()) {
      const std::string takes = parameter["takes"].text();
      if (takes.starts_with("path") || takes == "array") names.push_back(parameter["name"].text());
    }
  }
  return names;
}

Json describe(const Kind& kind, const Json& place) {
  return Json::object({{"dataset", kind.dataset}, {path_arguments(kind.dataset).front(), place}});
}

// A series such as train-00000-of-00004 becomes one pattern, so that the library notices a gap.
std::vector<Json> with_series_as_patterns(const std::vector<Json>& shards) {
  static const std::regex series("([^*?[{\\\\]*?)([0-9]+)(-of-[0-9]+[^*?[{\\\\/]*)");
  std::vector<Json> paths;
  std::set<std::string> seen;
  for (const Json& shard : shards) {
    std::string path = shard.text();
    if (std::smatch parts; std::regex_match(path, parts, series)) {
      std::string digits;
      for (ptrdiff_t digit = 0; digit < parts.length(2); ++digit) digits += "[0-9]";
      path = parts.str(1) + digits + parts.str(3);
    }
    if (seen.insert(path).second) paths.emplace_back(path);
  }
  return paths;
}

// Class folders come before shards, since archives are often left beside what they held.
Json describe_folder(const fs::path& root) {
  const Listing listing(root);
  const auto has = [&](const char* name) { return listing.folders.contains(root / name); };
  for (const auto& [images, masks] : kSegmentationFolders) {
    if (!has(images) || !has(masks)) continue;
    return Json::object({{"dataset", "Segmentation"},
                         {"images", (root / images).string()},
                         {"masks", (root / masks).string()}});
  }
  if (has("train") && (has("val") || has("valid") || has("validation") || has("test"))) {
    write_text(
        stderr,
        formatted("loaderd: warning: each subfolder is taken as a class; for one split, give {}\n",
                  printable((root / "train").string())));
  }
  if (listing.folders_hold(kImages)) return describe(kImages, root.string());
  if (listing.folders_hold(kClouds)) return describe(kClouds, root.string());
  for (const Kind& kind : kShards) {
    const std::vector<Json> shards = listing.files_of(kind);
    if (!shards.empty()) return describe(kind, Json::list(with_series_as_patterns(shards)));
  }
  for (const Kind& kind : {kImages, kClouds}) {
    if (listing.files_of(kind).empty()) continue;
    return describe(kind, root.string()).with({{"classes", Json::list({"."})}});
  }
  fail("{} holds no images, point clouds or shards", root.string());
}

Json anchor(const Json& value, const fs::path& folder, Anchoring anchoring) {
  if (value.is_list()) {
    std::vector<Json> paths = value.items();
    for (Json& path : paths) path = anchor(path, folder, anchoring);
    return Json::list(paths);
  }
  if (!value.is_text() || value.text().starts_with("~/")) return value;
  const std::string beside = folder / value.text();
  if (const size_t joint = value.text().find("::");
      joint != std::string::npos && !fs::exists(beside) && !fs::exists(value.text())) {
    return anchor(value.text().substr(0, joint), folder, anchoring).text() +
           "::" + anchor(value.text().substr(joint + 2), folder, anchoring).text();
  }
  const std::vector<fs::path> there = matches(beside);
  const std::vector<fs::path> here = matches(value.text());
  if (here.empty() || (!there.empty() && anchoring == Anchoring::prefer_folder)) return beside;
  if (!there.empty() && !fs::equivalent(here.front(), there.front())) {
    fail(
        "'{}' exists both beside the description, in {}, and in the working directory; write the "
        "path in full",
        value.text(), folder.string());
  }
  return value;
}

}  // namespace

Json describe_path(const fs::path& path) {
  if (Json::parse(Json(path.string()).dump()).text() != path.string()) {
    fail("the path {} is not UTF-8; rename it, or give a link to it", path.string());
  }
  if (fs::is_directory(path)) return describe_folder(path);
  const std::vector<fs::path> files = matches(path);
  if (files.empty()) fail("there is no file or folder '{}'", path.string());
  if (is_named_like(path, kList)) return describe(kList, path.string());
  for (const Kind& kind : kShards) {
    if (is_named_like(files.front(), kind)) return describe(kind, path.string());
  }
  if (is_named_like(files.front(), kImages) || is_named_like(files.front(), kClouds)) {
    fail("{} is not a dataset; give the folder that holds such files", path.string());
  }
  fail(
      "cannot tell from its name what kind of dataset {} is; give a description, such as "
      R"({{"dataset": "TFRecord", "paths": "..."}})",
      path.string());
}

Json anchor_paths(const Json& dataset, const fs::path& folder, Anchoring anchoring) {
  Json::Members changes;
  for (const std::string& key : path_arguments(dataset["dataset"])) {
    // An ImageList's paths start at its root.
    if (key == "paths" && dataset["root"].is_text()) continue;
    changes.emplace_back(key, anchor(dataset[key], folder, anchoring));
  }
  return dataset.with(changes);
}

}  // namespace loaderd::cli
