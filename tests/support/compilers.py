"""How a careful user compiles against loaderd."""

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
