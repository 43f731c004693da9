#pragma once

#include <loaderd.hpp>

#include "json.hpp"

namespace loaderd::cli {

// One sample of one dataset.
struct Subject {
  const Dataset& dataset;
  Key key;

  std::string file() const { return Json::parse(dataset.explain(key))["source"].text(); }
};

// Makes both samples op by op, and says where they part. The answer has "op", with its name and
// each side's place and draws, unless they differ as read; "fields", how they differ there; and
// "delivered", how they differ in the end. It is null if they are delivered alike.
Json blame(const Subject& a, const Subject& b);

}  // namespace loaderd::cli
