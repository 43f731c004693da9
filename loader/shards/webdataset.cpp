#include <algorithm>
#include <optional>
#include <ranges>
#include <unordered_map>

#include "loader/shards/fault.hpp"
#include "loader/shards/format.hpp"
#include "loader/shards/tar.hpp"
#include "loader/sources/folder_walk.hpp"
#include "loader/sources/text.hpp"

// The members of a tar file whose names agree up to the first dot of the last part are one sample.
namespace loaderd::shards {
namespace {

constexpr uint64_t kMaxLabelBytes = 64;

struct Part {
  std::string extension;  // in lower case, with no leading dot
  const TarMember* member;
};

struct Sample {
  std::string_view key;
  std::vector<Part> parts;

  bool has(const std::string& extension) const {
    return std::ranges::contains(parts, extension, &Part::extension);
  }
};

bool is_leftover(std::string_view path) {
  return std::ranges::any_of(split(path, "/"), [](std::string_view name) {
    return name != "." && name != ".." && is_hidden(name);
  });
}

// In the order of their first members. Others need not be adjacent.
std::vector<Sample> group(const std::vector<TarMember>& members) {
  std::vector<Sample> samples;
  std::unordered_map<std::string_view, size_t> numbers;
  for (const TarMember& member : members) {
    const std::string_view name = member.name;
    if (is_leftover(name)) continue;
    const size_t dot = std::min(name.find('.', name.rfind('/') + 1), name.size());
    const auto [entry, is_new] = numbers.try_emplace(name.substr(0, dot), samples.size());
    if (is_new) samples.push_back({entry->first});
    const std::string_view extension = name.substr(std::min(dot + 1, name.size()));
    samples[entry->second].parts.push_back({to_lower(extension), &member});
  }
  return samples;
}

// The sample's one member whose extension `matches`. `argument` is what chose it.
template <class Matches>
OrFault<const TarMember*> only_member(const Sample& sample, const char* argument,
                                      const Matches& matches) {
  const auto count = std::ranges::count_if(sample.parts, matches, &Part::extension);
  if (count != 1) {
    const auto names = sample.parts | std::views::transform(&Part::member) |
                       std::views::transform(&TarMember::name);
    return fault(
        "the sample {} has {} for its {} among {}; `{}` is the extension to take, which is all "
        "that follows a name's first dot",
        in_quotes(sample.key), count == 0 ? "no member" : "several members", argument,
        quoted_list(names), argument);
  }
  const TarMember& member = *std::ranges::find_if(sample.parts, matches, &Part::extension)->member;
  if (member.unreadable_as != nullptr) {
    return fault("{} is {}", in_quotes(member.name), member.unreadable_as);
  }
  return &member;
}

OrFault<int64_t> read_label(const TarMember& member, Scanner& shard) {
  const std::string_view text =
      trim(text_of(shard.read({member.data.offset, std::min(member.data.bytes, kMaxLabelBytes)})));
  const auto label = parse_whole_number(without_byte_order_mark(text));
  if (!label || member.data.bytes > kMaxLabelBytes) {
    return fault("{} holds {}, not a whole number; pass label=None and take it as `text`",
                 in_quotes(member.name), in_quotes(text));
  }
  return *label;
}

// Empty for null.
std::string read_extension(const Value& given) {
  if (given.is_null()) return "";
  const std::string text = to_lower(given.text());
  if (text.empty() || text == ".") given.reject("an extension, such as \"jpg\"");
  return text.substr(text.starts_with('.') ? 1 : 0);
}

// A member other than the image.
struct Annotation {
  std::string extension;
  std::string_view usual;  // a shard need not have this extension, but must have any other

  bool is_in(const std::vector<Sample>& samples) const {
    if (extension != usual) return !extension.empty();
    return std::ranges::any_of(samples,
                               [&](const Sample& sample) { return sample.has(extension); });
  }
  bool operator()(const std::string& candidate) const { return candidate == extension; }
};

class WebDataset final : public Format {
 public:
  explicit WebDataset(const Value& arguments)
      : image_(read_extension(arguments["image"])),
        label_{read_extension(arguments["label"]), "cls"},
        text_{read_extension(arguments["text"]), "txt"} {}

  const char* name() const override { return "tar"; }

  std::string settings() const override {
    return formatted("WebDataset {}/{}/{}", image_, label_.extension, text_.extension);
  }

  bool recognises(Bytes head) const override { return is_tar(head); }

  void scan(Scanner& shard, Contents& contents) const override {
    const std::vector<TarMember> members = list_tar(shard, contents.content);
    std::vector<Sample> samples = group(members);
    leave_out_strays(samples, contents);
    const bool has_label = label_.is_in(samples);
    const bool has_text = text_.is_in(samples);
    const auto is_image = [&](const std::string& extension) {
      if (!image_.empty()) return extension == image_;
      return !extension.contains('.') && is_image_name("." + extension);
    };
    for (const Sample& sample : samples) {
      const TarMember* image = sample.parts.front().member;
      contents.records.push_back(image->data);
      if (has_label) contents.labels.push_back(kUnknownLabel);
      if (has_text) contents.texts.emplace_back();
      const auto find_parts = [&]() -> OrFault<void> {
        const auto found = only_member(sample, "image", is_image);
        if (!found) return std::unexpected(found.error());
        image = *found;
        contents.records.back() = image->data;
        if (has_label) {
          const auto label =
              only_member(sample, "label", label_).and_then([&](const TarMember* member) {
                return read_label(*member, shard);
              });
          if (!label) return std::unexpected(label.error());
          contents.labels.back() = *label;
        }
        if (!has_text) return {};
        return only_member(sample, "text", text_).transform([&](const TarMember* text) {
          contents.texts.back() = text->data;
        });
      };
      if (const auto found = find_parts(); !found) contents.add_fault(found.error());
      contents.names.add(image->name);
    }
  }

  Bytes read_image(const File& shard, ByteRange record, Scratch<uint8_t>& buffer) const override {
    return shard.read(record.offset, record.bytes, buffer);
  }

 private:
  // Files such as README.md, which are no part of a sample. In a shard that has nothing else they
  // stay, so that the error lists them.
  void leave_out_strays(std::vector<Sample>& samples, Contents& contents) const {
    const auto is_stray = [&](const Sample& sample) {
      const bool is_captioned =
          sample.parts.size() > 1 && !text_.extension.empty() && sample.has(text_.extension);
      return !is_captioned && std::ranges::none_of(sample.parts, [&](const Part& part) {
        return !part.extension.empty() && (part.extension == image_ || label_(part.extension) ||
                                           is_image_name(part.member->name));
      });
    };
    const size_t count = std::ranges::count_if(samples, is_stray);
    if (count == 0 || count == samples.size()) return;
    contents.notice = formatted(
        "leaving out {} of its samples, which have no image and no label, such as {}", count,
        in_quotes(std::ranges::find_if(samples, is_stray)->parts.front().member->name));
    std::erase_if(samples, is_stray);
  }

  std::string image_;  // empty for any image's
  Annotation label_;
  Annotation text_;
};

}  // namespace

std::unique_ptr<Format> make_webdataset_format(const Value& arguments) {
  return std::make_unique<WebDataset>(arguments);
}

}  // namespace loaderd::shards
