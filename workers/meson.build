core_sources += files(
  'batch.cpp',
  'batch_mixing.cpp',
  'collate.cpp',
  'coordinator.cpp',
  'dataset_producer.cpp',
  'inline_pool.cpp',
  'prefetcher.cpp',
  'process.cpp',
  'process_pool.cpp',
  'producer.cpp',
  'ragged.cpp',
  'scheduler.cpp',
  'slot.cpp',
  'slot_store.cpp',
  'worker.cpp',
)
coordinator_main = files('coordinator_main.cpp')
