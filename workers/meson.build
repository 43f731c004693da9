subdir('processes')
subdir('protocol')
subdir('tasks')
subdir('trainer')
