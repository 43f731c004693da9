#include <algorithm>
#include <optional>
#include <ranges>
#include <unordered_map>

#include "loader/base/text.hpp"
#include "loader/sources/shards/fault.hpp"
#include "loader/sources/shards/format.hpp"
#include "loader/sources/shards/tar.hpp"
#include "loader/storage/folder_walk.hpp"

// The members of a tar file whose names agree up to the first dot of the last part are one sample.
namespace loaderd::shards {
namespace {

constexpr uint64_t kMaxLabelBytes = 64;

struct Member {
  std::string extension;  // in lower case, with no leading dot
  const TarMember* member;
};

struct Sample {
  std::string_view key;
  std::vector<Member> members;

  bool has(const std::string& extension) const {
    return std::ranges::contains(members, extension, &Member::extension);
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
    samples[entry->second].members.push_back({to_lower(extension), &member});
  }
  return samples;
}

// The sample's one member whose extension `matches`. `argument` is what chose it.
template <class Matches>
OrFault<const TarMember*> only_member(const Sample& sample, const char* argument,
                                      const Matches& matches) {
  const auto count = std::ranges::count_if(sample.members, matches, &Member::extension);
  if (count != 1) {
    const auto names = sample.members | std::views::transform(&Member::member) |
                       std::views::transform(&TarMember::name);
    return fault(
        "the sample {} has {} for its {} among {}; `{}` is the extension to take, which is all "
        "that follows a name's first dot, and a sample's names must agree up to that dot{}",
        in_quotes(sample.key), count == 0 ? "no member" : "several members", argument,
        quoted_list(names), argument,
        std::string_view(argument) == "image"
            ? "; name masks with `mask`, and point clouds with `points`"
            : "");
  }
  const TarMember& member =
      *std::ranges::find_if(sample.members, matches, &Member::extension)->member;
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

// A member that is decoded.
struct Encoded {
  const char* argument;
  std::string extension;  // empty for any image's
};

// A member that is not.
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
  WebDataset(const Value& arguments, std::span<const WantedPart> wanted)
      : label_{read_extension(arguments["label"]), "cls"},
        text_{read_extension(arguments["text"]), "txt"} {
    for (const WantedPart& part : wanted) {
      const std::string extension = read_extension(part.selector);
      if (is_wanted(extension)) part.selector.reject("another extension than the image's");
      wanted_.push_back({part.argument, extension});
    }
  }

  const char* name() const override { return "tar"; }

  std::string settings() const override {
    return formatted("WebDataset {}/{}/{}", wanted_ | std::views::transform(&Encoded::extension),
                     label_.extension, text_.extension);
  }

  bool recognises(Bytes head) const override { return is_tar(head); }

  void scan(Scanner& shard, Contents& contents) const override {
    const std::vector<TarMember> members = list_tar(shard, contents.content);
    std::vector<Sample> samples = group(members);
    leave_out_strays(samples, contents);
    const bool has_label = label_.is_in(samples);
    contents.has_text = text_.is_in(samples);
    for (const Sample& sample : samples) {
      Found found{
          std::vector(wanted_.size() + (contents.has_text ? 1 : 0), sample.members.front().member)};
      const OrFault<void> outcome = find_members(sample, has_label, shard, found);
      contents.records.push_back(found.members.front()->data);
      contents.other_parts.append_range(found.members | std::views::drop(1) |
                                        std::views::transform(&TarMember::data));
      if (has_label) contents.labels.push_back(found.label);
      contents.names.add(found.members.front()->name);
      if (!outcome) contents.add_fault(outcome.error());
    }
  }

  void read(const Object& shard, ByteRange record, std::span<const ByteRange> other_parts,
            std::span<Part> parts) const override {
    for (auto [number, part] : std::views::enumerate(parts)) {
      part.bytes = shard.read(number == 0 ? record : other_parts[number - 1], part.buffer);
      if (number < std::ssize(wanted_)) part.name.assign(".").append(wanted_[number].extension);
    }
  }

 private:
  struct Found {
    std::vector<const TarMember*> members;  // the wanted ones, then any text
    int64_t label = kUnknownLabel;
  };

  bool is_wanted(const std::string& extension) const {
    return std::ranges::contains(wanted_, extension, &Encoded::extension);
  }

  // Fills in `found` as far as it can.
  OrFault<void> find_members(const Sample& sample, bool has_label, Scanner& shard,
                             Found& found) const {
    for (auto [wanted, place] : std::views::zip(wanted_, found.members)) {
      const auto member = only_member(sample, wanted.argument, [&](const std::string& extension) {
        if (!wanted.extension.empty()) return extension == wanted.extension;
        return !extension.contains('.') && is_image_name("." + extension) && !is_wanted(extension);
      });
      if (!member) return std::unexpected(member.error());
      place = *member;
    }
    if (has_label) {
      const auto label =
          only_member(sample, "label", label_).and_then([&](const TarMember* member) {
            return read_label(*member, shard);
          });
      if (!label) return std::unexpected(label.error());
      found.label = *label;
    }
    if (found.members.size() == wanted_.size()) return {};
    return only_member(sample, "text", text_).transform([&](const TarMember* text) {
      found.members.back() = text;
    });
  }

  // Files such as README.md, which are no part of a sample. In a shard that has nothing else they
  // stay, so that the error lists them.
  void leave_out_strays(std::vector<Sample>& samples, Contents& contents) const {
    const auto is_stray = [&](const Sample& sample) {
      const bool is_captioned =
          sample.members.size() > 1 && !text_.extension.empty() && sample.has(text_.extension);
      return !is_captioned && std::ranges::none_of(sample.members, [&](const Member& each) {
        return !each.extension.empty() && (is_wanted(each.extension) || label_(each.extension) ||
                                           is_image_name(each.member->name));
      });
    };
    const size_t count = std::ranges::count_if(samples, is_stray);
    if (count == 0 || count == samples.size()) return;
    contents.notice =
        formatted("leaving out {} of its samples, which have no {} and no label, such as {}", count,
                  wanted_.front().argument,
                  in_quotes(std::ranges::find_if(samples, is_stray)->members.front().member->name));
    std::erase_if(samples, is_stray);
  }

  std::vector<Encoded> wanted_;
  Annotation label_;
  Annotation text_;
};

const FormatRegistration registration({"WebDataset",
                                       "Images, masks or points, with labels or text, as the "
                                       "members of tar files that have the named "
                                       "extensions.",
                                       {{"image", Takes::text, "null"},
                                        {"label", Takes::text_or_null, R"("cls")"},
                                        {"text", Takes::text_or_null, R"("txt")"}},
                                       make_format<WebDataset>});

}  // namespace
}  // namespace loaderd::shards
