#include "loader/image/codecs/jpeg/planes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "loader/image/codecs/jpeg/planes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace loaderd::jpeg::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void split_rgb(const uint8_t* pixels, int width, const PlaneRow& planes) {
  const hn::CappedTag<uint8_t, 64> d;
  const auto [reds, greens, blues] = planes;
  for (int x = 0; x < width; x += hn::Lanes(d)) {
    hn::Vec<decltype(d)> red, green, blue;
    hn::LoadInterleaved3(d, pixels + 3 * x, red, green, blue);
    hn::StoreU(red, d, reds + x);
    hn::StoreU(green, d, greens + x);
    hn::StoreU(blue, d, blues + x);
  }
}

// Pillow's rule. It takes libjpeg's values as inverted inks, with or without Adobe's marker.
void split_cmyk(const uint8_t* pixels, int width, const PlaneRow& planes) {
  const hn::CappedTag<uint16_t, 32> d;
  const hn::Rebind<uint8_t, decltype(d)> d8;
  const hn::RebindToSigned<decltype(d)> signed_d;
  for (int x = 0; x < width; x += hn::Lanes(d)) {
    hn::Vec<decltype(d8)> cyan, magenta, yellow, black;
    hn::LoadInterleaved4(d8, pixels + 4 * x, cyan, magenta, yellow, black);
    const auto light = hn::PromoteTo(d, black);
    const auto store = [&](auto inverted_ink, uint8_t* plane) HWY_ATTR {
      const auto ink = hn::PromoteTo(d, hn::Not(inverted_ink));
      const auto product = hn::Add(hn::Mul(ink, light), hn::Set(d, 128));
      const auto absorbed = hn::ShiftRight<8>(hn::Add(product, hn::ShiftRight<8>(product)));
      hn::StoreU(hn::DemoteTo(d8, hn::BitCast(signed_d, hn::Sub(light, absorbed))), d8, plane + x);
    };
    store(cyan, planes[0]);
    store(magenta, planes[1]);
    store(yellow, planes[2]);
  }
}

}  // namespace loaderd::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace loaderd::jpeg {

HWY_EXPORT(split_rgb);
HWY_EXPORT(split_cmyk);

void split_rgb(const uint8_t* pixels, int width, const PlaneRow& planes) {
  HWY_DYNAMIC_DISPATCH(split_rgb)(pixels, width, planes);
}

void split_cmyk(const uint8_t* pixels, int width, const PlaneRow& planes) {
  HWY_DYNAMIC_DISPATCH(split_cmyk)(pixels, width, planes);
}

}  // namespace loaderd::jpeg
#endif
