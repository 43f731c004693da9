#include "loader/sources/range.hpp"

#include "loader/datasets/transformed.hpp"

namespace loaderd {
namespace {

std::unique_ptr<Dataset> open_range(const Value& arguments, IndexReader& index) {
  Schema schema{.length = static_cast<uint64_t>(arguments["length"].integer(0, INT64_MAX)),
                .targets = index.next<int64_t>()};
  if (!arguments["classes"].is_null()) {
    for (const Value& name : arguments["classes"].list()) schema.classes.push_back(name.text());
  }
  return std::make_unique<Transformed>(std::make_unique<Range>(std::move(schema)), nullptr);
}

void build_range_index(const Value& arguments, IndexWriter& index) {
  std::vector<int64_t> targets;
  if (const Value given = arguments["targets"]; !given.is_null()) {
    for (const Value& target : given.list())
      targets.push_back(target.integer(INT64_MIN, INT64_MAX));
    const int64_t length = arguments["length"].integer(0, INT64_MAX);
    if (std::ssize(targets) != length) given.reject(formatted("a list of {} labels", length));
  }
  index.add(targets);
}

const DatasetRegistration registration(
    {"Range",
     "The indices from 0 up to `length`, with no other field. `targets` are for `balance`.",
     {{"length", Takes::integer}, {"targets", Takes::integers, "null"}, kClassesParameter},
     build_range_index,
     open_range});

}  // namespace
}  // namespace loaderd
