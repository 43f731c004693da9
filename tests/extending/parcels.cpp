#include <map>
#include <ranges>

#include "loader/base/byte_order.hpp"
#include "loader/sources/shards/format.hpp"

// A part is a name of four letters, a 32-bit length and that many bytes. The part "end." closes a
// sample.
namespace loaderd::shards {
namespace {

constexpr uint64_t kHeaderBytes = 8;

class Parcels final : public Format {
 public:
  Parcels(const Value&, std::span<const WantedPart> wanted) {
    for (const WantedPart& part : wanted) names_.push_back(part.selector.text());
  }

  const char* name() const override { return "parcel"; }
  std::string settings() const override { return formatted("Parcels {}", names_); }
  bool recognises(Bytes) const override { return true; }

  void scan(Scanner& shard, Contents& contents) const override {
    std::map<std::string, ByteRange> found;
    for (uint64_t offset = 0; offset < shard.size();) {
      shard.require_whole({offset, kHeaderBytes});
      const Bytes header = shard.read({offset, kHeaderBytes});
      const std::string name(text_of(header.first(4)));
      const ByteRange data{offset + kHeaderBytes, load<uint32_t>(&header[4])};
      shard.require_whole(data);
      contents.content.add(shard.read_start(data));
      found[name] = data;
      if (name == "end.") add_sample(std::exchange(found, {}), contents);
      offset = data.end();
    }
    if (!found.empty()) fail(ErrorKind::data, "its last sample is cut short");
  }

  void read(const Object& shard, ByteRange record, std::span<const ByteRange> other_parts,
            std::span<Part> parts) const override {
    for (auto [number, part] : std::views::enumerate(parts)) {
      part.bytes = shard.read(number == 0 ? record : other_parts[number - 1], part.buffer);
      part.name = names_[number];
    }
  }

 private:
  void add_sample(std::map<std::string, ByteRange> found, Contents& contents) const {
    for (const auto [number, name] : std::views::enumerate(names_)) {
      if (!found.contains(name)) fail(ErrorKind::data, "a sample has no part '{}'", name);
      (number == 0 ? contents.records : contents.other_parts).push_back(found[name]);
    }
  }

  std::vector<std::string> names_;
};

const FormatRegistration registration({"Parcels",
                                       "Samples whose parts have names of four letters.",
                                       {{"image", Takes::text, R"("foto")"}},
                                       make_format<Parcels>});

}  // namespace
}  // namespace loaderd::shards
