core_sources += files('file_list.cpp', 'labels.cpp', 'layout.cpp', 'rows.cpp')
core_dependencies += cpp.find_library('csv', has_headers: 'csv.h')
