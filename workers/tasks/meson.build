core_sources += files('batch_mixing.cpp', 'collate.cpp', 'dataset_producer.cpp', 'ragged.cpp')
