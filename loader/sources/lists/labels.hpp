#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "loader/sources/file_source.hpp"

namespace loaderd::lists {

// Turns a list's labels into numbers: whole numbers stand for themselves, and names for their
// places among the classes. Failures are data Errors that give the line.
class Labels {
 public:
  void add(const std::string& text, size_t line);
  // `classes` is the argument: a list of names, or null for those that occur, sorted.
  void write(const Value& classes, LabelledFiles& list) const;

 private:
  struct Distinct {
    std::string text;
    std::string seen;  // the same for texts that look alike
    size_t line;       // of its first use
  };

  void require_plain_name(const Distinct& label, bool among_numbers) const;
  void refuse_splits() const;
  std::vector<std::string> find_classes() const;
  std::vector<int64_t> number(const std::vector<std::string>& classes) const;

  std::unordered_map<std::string, uint32_t> places_;
  std::vector<Distinct> distinct_;
  std::vector<uint32_t> rows_;
};

}  // namespace loaderd::lists
