core_sources += files('op_builder.cpp')
