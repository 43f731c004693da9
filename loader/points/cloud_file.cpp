#include "loader/points/cloud_file.hpp"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "loader/base/byte_order.hpp"
#include "loader/base/error.hpp"
#include "loader/base/text.hpp"
#include "loader/sample/npy_header.hpp"

namespace loaderd::points {
namespace {

// An array of at most so many rows, and more than so many columns, has its points in columns.
constexpr size_t kMaxTransposedRows = 9;
constexpr size_t kMinTransposedColumns = 32;

struct Table {
  Bytes data;
  size_t rows;
  size_t columns;
  bool by_columns = false;
  std::endian order = std::endian::little;
};

template <class T>
void read_table(const Table& table, Cloud& cloud) {
  uint64_t bytes = 0;
  if (__builtin_mul_overflow(table.rows, table.columns, &bytes) ||
      __builtin_mul_overflow(bytes, sizeof(T), &bytes) || bytes != table.data.size()) {
    fail(ErrorKind::data, "its {} bytes of data are not {} rows of {} {}-byte numbers",
         table.data.size(), table.rows, table.columns, sizeof(T));
  }
  const size_t row_step = (table.by_columns ? 1 : table.columns) * sizeof(T);
  const size_t column_step = (table.by_columns ? table.rows : 1) * sizeof(T);
  const auto value_at = [&](size_t row, size_t column) {
    const uint8_t* start = table.data.data() + row * row_step + column * column_step;
    const auto value = static_cast<double>(load<T>(start, table.order));
    if (!(std::abs(value) <= FLT_MAX)) [[unlikely]] {
      fail(ErrorKind::data, "point {} has {} in column {}", row, value, column);
    }
    return value;
  };

  const size_t stored_features = table.columns - kAxes;
  cloud.from_float32 = std::is_same_v<T, float>;
  cloud.feature_count = std::max<size_t>(stored_features, 1);
  cloud.points.resize(table.rows);
  cloud.features.resize(table.rows * cloud.feature_count);
  float* feature = cloud.features.data();
  for (size_t row = 0; row < table.rows; ++row) {
    cloud.points[row] = {value_at(row, 0), value_at(row, 1), value_at(row, 2)};
    if (stored_features == 0) *feature++ = 1;
    for (size_t column = kAxes; column < table.columns; ++column) {
      *feature++ = static_cast<float>(value_at(row, column));
    }
  }
}

using ReadTable = void (*)(const Table&, Cloud&);
constexpr std::array<std::pair<std::string_view, ReadTable>, 6> kTypes{{
    {"f4", read_table<float>},
    {"f8", read_table<double>},
    {"i2", read_table<int16_t>},
    {"i4", read_table<int32_t>},
    {"i8", read_table<int64_t>},
    {"u2", read_table<uint16_t>},
}};

}  // namespace

void read_npy(Bytes file, Cloud& cloud) {
  const NpyFile array = NpyFile::parse(file);
  const auto* type = std::ranges::find_if(kTypes, [&](const auto& known) {
    return array.type.size() == 3 && array.type.ends_with(known.first);
  });
  if (type == kTypes.end()) {
    fail(ErrorKind::data, "it holds {}; save the points as float32 or float64",
         array.type == "|O" ? "pickled objects" : "the type " + in_quotes(array.type));
  }
  if (array.shape.size() != 2) {
    fail(ErrorKind::data, "its array has {} dimensions, not the two of (points, 3 or more)",
         array.shape.size());
  }
  const Table table{array.data, array.shape[0], array.shape[1], array.fortran_order,
                    array.type.starts_with('>') ? std::endian::big : std::endian::little};
  const bool is_transposed = table.rows >= kAxes && table.rows <= kMaxTransposedRows &&
                             table.columns > kMinTransposedColumns;
  if (table.columns < kAxes || table.columns > kMaxColumns || is_transposed) {
    fail(ErrorKind::data, "its shape is ({}, {}), not (points, 3 to {}){}", table.rows,
         table.columns, kMaxColumns, is_transposed ? "; it seems to be transposed" : "");
  }
  type->second(table, cloud);
}

void read_bin(Bytes file, size_t columns, Cloud& cloud) {
  if (file.size() % (columns * sizeof(float)) != 0) {
    fail(ErrorKind::data, "its {} bytes are not whole rows of {} float32 values; set `columns`",
         file.size(), columns);
  }
  read_table<float>({file, file.size() / (columns * sizeof(float)), columns}, cloud);
}

}  // namespace loaderd::points
