executable('jpeg-floor', 'jpeg_floor.cpp', dependencies: core, build_by_default: false)
