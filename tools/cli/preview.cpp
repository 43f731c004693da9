#include <strings.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <ranges>

#include "blame.hpp"
#include "setup.hpp"
#include "terminal.hpp"
#include "tiles.hpp"
#include "values.hpp"

namespace loaderd::cli {
namespace {

constexpr uint64_t kSamples = 24;
constexpr uint64_t kMaxSamples = 1024;
constexpr const char* kSoftware = "loaderd preview";
constexpr int kGap = 6;
constexpr Rgb kBackground{48, 48, 48};

struct Cell {
  std::vector<Picture> tiles;
  Json about;
};

// Its class's name or number, or else its caption.
Json label_of(const Batch& batch, uint64_t row, const std::vector<Json>& classes) {
  const std::vector<Tensor> tensors = batch.tensors();
  if (const auto labels = find_kind(batch, "label")) {
    const auto label = tensors[*labels].values<int64_t>()[row];
    return label >= 0 && label < std::ssize(classes) ? classes[label] : Json(std::to_string(label));
  }
  const auto texts = find_kind(batch, "text");
  if (!texts) return {};
  const size_t length = tensors[*texts].dimensions()[1];
  const std::string padded(tensors[*texts].values<char>().data() + row * length, length);
  return padded.substr(0, padded.find('\0'));
}

std::vector<Cell> draw_cells(const Setup& setup, uint64_t wanted) {
  const Dataset dataset = setup.open();
  if (dataset.size() == 0) fail("{} has no samples", setup.name);
  wanted = std::min(wanted, dataset.size());
  const std::vector<Json> parts = parts_of(setup.description);
  const std::vector<Json> classes = Json::parse(dataset.info())["classes"].items();
  const std::span<const int64_t> targets = dataset.targets();
  Loader loader = setup.load(dataset, {{"batch_size", setup.batch_size(dataset, wanted)},
                                       {"num_workers", uint64_t{0}},
                                       {"device", Json()},
                                       {"device_decode", Json()}});
  std::vector<Cell> cells;
  while (const std::optional<Batch> next = next_batch(loader)) {
    const Batch& batch = *next;
    const std::optional<Tensor> sources = find_tensor(batch, "source");
    const bool is_mixed = find_kind(batch, "draws").has_value();
    for (uint64_t row = 0; row < sample_count(batch); ++row) {
      const Key key{.index = batch["index"].values<uint64_t>()[row],
                    .source = sources ? static_cast<uint32_t>(sources->values<int64_t>()[row]) : 0};
      const uint64_t label = key.index < targets.size() ? targets[key.index] : UINT64_MAX;
      const Json name = label < classes.size() ? classes[label] : Json();
      // A batch op leaves shares of classes in the label's place.
      const Json shown = is_mixed ? name : label_of(batch, row, classes);
      cells.push_back(
          {draw_tiles(batch, static_cast<int64_t>(row), first_leaf_of(parts[key.source])),
           Json::object({{"index", key.index},
                         {"source", uint64_t{key.source}},
                         {"class", name},
                         {"label", shown},
                         {"file", Subject{dataset, key}.file()}})});
      if (cells.size() == wanted) return cells;
    }
  }
  if (cells.empty()) fail("{} gives no samples", setup.name);
  return cells;
}

// Somewhat wider than high, as screens are. Notes each cell's place in `about`.
Picture lay_out(std::vector<Cell>& cells) {
  constexpr int kPitch = kTileSide + kGap;
  const size_t tiles = cells.front().tiles.size();
  const auto wide = static_cast<size_t>(std::ceil(std::sqrt(1.5 * cells.size() / tiles)));
  const size_t columns = std::min(wide, cells.size());
  const size_t rows = (cells.size() + columns - 1) / columns;
  constexpr int kRowPitch = kPitch + kLineHeight;
  Picture sheet(columns * tiles * kPitch + kGap, rows * kRowPitch + kGap, kBackground);
  for (auto [number, cell] : std::views::enumerate(cells)) {
    const uint64_t row = number / columns;
    const uint64_t column = number % columns;
    cell.about = cell.about.with({{"row", row + 1}, {"column", column + 1}});
    uint64_t place = column * tiles;
    if (const Json label = cell.about["label"]; label.is_text()) {
      sheet.write(label.text(), kGap + place * kPitch, kGap + row * kRowPitch + kTileSide + 3,
                  tiles * kPitch - kGap);
    }
    for (const Picture& tile : cell.tiles) {
      sheet.paste(tile, kGap + place++ * kPitch + (kTileSide - tile.width()) / 2,
                  kGap + row * kRowPitch + (kTileSide - tile.height()) / 2);
    }
  }
  return sheet;
}

bool is_earlier_sheet(const std::string& path) {
  if (!std::filesystem::is_regular_file(path)) return false;
  std::string start(128, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start.contains(formatted("tEXtSoftware{}{}", '\0', kSoftware)) ||
         std::filesystem::is_empty(path);
}

void check_output(const std::string& path) {
  if (std::filesystem::is_directory(path))
    fail("--output must name a file, and {} is a folder", path);
  const std::string extension = std::filesystem::path(path).extension();
  if (!extension.empty() && strcasecmp(extension.c_str(), ".png") != 0) {
    fail("the sheet is a PNG, so --output cannot end in {}", extension);
  }
}

void write_file(const std::string& path, const std::string& bytes, bool overwrite) {
  FILE* file = std::fopen(path.c_str(), overwrite ? "wb" : "wbx");
  if (file == nullptr && errno == EEXIST) {
    fail("{} exists and is no contact sheet; give --output another path, or --force to replace it",
         path);
  }
  const bool written = file != nullptr && std::fwrite(bytes.data(), bytes.size(), 1, file) == 1;
  if (file == nullptr || std::fclose(file) != 0 || !written) {
    fail("cannot write {}: {}", path, std::strerror(errno));
  }
}

}  // namespace

ExitCode preview(const Flags& flags) {
  const uint64_t wanted = flags.samples.value_or(kSamples);
  if (wanted > kMaxSamples) fail("--samples is past the limit of {} on a sheet", kMaxSamples);
  check_output(flags.output);
  std::vector<Cell> cells = draw_cells(Setup::read(flags), wanted);
  write_file(flags.output, lay_out(cells).to_png(kSoftware),
             flags.force || is_earlier_sheet(flags.output));
  std::vector<Json> samples;
  samples.reserve(cells.size());
  for (const Cell& cell : cells) samples.push_back(cell.about);
  if (flags.json) {
    print_json(Json::object({{"output", flags.output}, {"samples", Json::list(samples)}}));
    return kFine;
  }
  say("row column  sample  file");
  for (const Json& sample : samples) {
    say("{:>3} {:>6} {:>7}  {}{}", sample["row"].count(), sample["column"].count(),
        sample["index"].count(), sample["file"].text(),
        sample["label"].is_null() ? "" : formatted("  ({:.80})", sample["label"].text()));
  }
  say("Wrote {}.", flags.output);
  return kFine;
}

}  // namespace loaderd::cli
