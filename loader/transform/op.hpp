#pragma once

#include <memory>
#include <string>

#include "loader/base/key.hpp"
#include "loader/base/registry.hpp"
#include "loader/base/report.hpp"

// What the ops of every modality share. A modality derives one class from Op, which adds
// `apply(Draw&, State&)` and names its `State` and its `Builder`.
namespace loaderd {

// An op's randomness for one sample.
struct Draw {
  const Key& key;
  rng::Stream random;
  Report* explanation;  // null unless the user asked for one

  template <class T>
  void note(const char* name, const T& value) const {
    if (explanation != nullptr) explanation->set(name, value);
  }
};

class Op {
 public:
  virtual ~Op() = default;
};

class OpBuilder;

struct OpMaker {
  std::string_view modality;
  // `builder` is that modality's.
  std::unique_ptr<Op> (*make)(const Value& arguments, OpBuilder& builder);
  // Throws an argument Error if the op would be wrong wherever it stood.
  void (*check)(const Value& description);
};

// An op that holds others, or depends on those before it, takes its builder too.
template <class T, class Builder = T::Builder>
inline constexpr OpMaker kMakeOp{
    Builder::kModality,
    [](const Value& arguments, OpBuilder& builder) -> std::unique_ptr<Op> {
      if constexpr (std::is_constructible_v<T, const Value&>) {
        return std::make_unique<T>(arguments);
      } else {
        return std::make_unique<T>(arguments, static_cast<Builder&>(builder));
      }
    },
    [](const Value& description) { Builder().build(description); }};

struct OpKind {
  static constexpr const char* kKey = "op";

  std::string name;
  const char* summary;
  Parameters parameters;
  OpMaker maker;
};
using OpRegistration = Registry<OpKind>::Registration;

// Every random op takes this. It replaces the op's name and occurrence as the name of its stream.
inline constexpr Parameter kSeedParameter{"seed", Takes::integer, "null"};

}  // namespace loaderd
