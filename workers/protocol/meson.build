core_sources += files('producer.cpp', 'scheduler.cpp', 'slot.cpp', 'slot_store.cpp')
