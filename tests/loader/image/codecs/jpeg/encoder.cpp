#include "tests/loader/image/codecs/jpeg/encoder.hpp"

#include <cstdio>  // jpeglib.h needs FILE

#include <jpeglib.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace loaderd::testing {
namespace {

uint8_t draw_sample(Content content, int x, int y, int channel, std::mt19937& random) {
  if (content == Content::patches) content = static_cast<Content>((x / 37 + y / 29 * 3) % 4);
  switch (content) {
    case Content::flat:
      return 60 * channel + 30;
    case Content::smooth:
      return x * (channel + 1) + y * (3 - channel) + random() % 8;
    case Content::noise:
      return random();
    default:
      return random() % 2 * 255;
  }
}

void shuffle_symbols(JHUFF_TBL& table, std::mt19937& random) {
  const int symbols = std::accumulate(table.bits + 1, std::end(table.bits), 0);
  std::shuffle(table.huffval, table.huffval + symbols, random);
}

void configure(jpeg_compress_struct& state, const Encoding& encoding, std::mt19937& random) {
  const bool is_grey = encoding.sampling == Sampling::grey;
  state.image_width = encoding.size.width;
  state.image_height = encoding.size.height;
  state.input_components = is_grey ? 1 : 3;
  state.in_color_space = is_grey ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&state);
  jpeg_set_quality(&state, encoding.quality, FALSE);  // low ones need 16-bit quantizers
  state.comp_info[0].h_samp_factor = encoding.sampling >= Sampling::half_width ? 2 : 1;
  state.comp_info[0].v_samp_factor = encoding.sampling == Sampling::half_both ? 2 : 1;
  state.restart_interval = encoding.restart_interval;
  state.optimize_coding = encoding.tables == Tables::optimized;
  for (int slot = 0; slot < 2 && encoding.tables == Tables::shuffled; ++slot) {
    shuffle_symbols(*state.dc_huff_tbl_ptrs[slot], random);
    shuffle_symbols(*state.ac_huff_tbl_ptrs[slot], random);
  }
  for (int index = 0; index < state.num_components && encoding.tables == Tables::shared; ++index) {
    state.comp_info[index].dc_tbl_no = state.comp_info[index].ac_tbl_no = 0;
  }
}

}  // namespace

Encoding random_encoding(int longest_side, std::mt19937& random) {
  const auto draw = [&](int count) { return static_cast<int>(random() % count); };
  return {.size = {1 + draw(longest_side), 1 + draw(longest_side)},
          .sampling = static_cast<Sampling>(draw(4)),
          .content = static_cast<Content>(std::min(draw(7), 4)),
          .tables = static_cast<Tables>(draw(4)),
          .quality = std::min(1 + draw(110), 100),
          .restart_interval = draw(2) == 0 ? 0 : 1 + draw(1 << draw(9))};
}

std::vector<uint8_t> encode_jpeg(const Encoding& encoding, std::mt19937& random) {
  jpeg_compress_struct state{};
  jpeg_error_mgr errors{};
  state.err = jpeg_std_error(&errors);
  errors.output_message = [](j_common_ptr) {};
  jpeg_create_compress(&state);
  uint8_t* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&state, &bytes, &size);
  configure(state, encoding, random);
  jpeg_start_compress(&state, TRUE);
  const int channels = state.input_components;
  std::vector<uint8_t> row(encoding.size.width * channels);
  for (int y = 0; y < encoding.size.height; ++y) {
    for (int index = 0; index < std::ssize(row); ++index) {
      row[index] = draw_sample(encoding.content, index / channels, y, index % channels, random);
    }
    JSAMPROW rows = row.data();
    jpeg_write_scanlines(&state, &rows, 1);
  }
  jpeg_finish_compress(&state);
  jpeg_destroy_compress(&state);
  std::vector<uint8_t> file(bytes, bytes + size);
  std::free(bytes);
  return file;
}

}  // namespace loaderd::testing
