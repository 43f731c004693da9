core_sources += files('file_list.cpp', 'headings.cpp', 'labels.cpp', 'layout.cpp', 'rows.cpp',
                      'spelling.cpp')
core_dependencies += [cpp.find_library('csv', has_headers: 'csv.h'), dependency('libutf8proc')]
