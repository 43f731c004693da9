"""Other people's builds include the public headers, with their own compilers and standards."""

import shutil

import pytest

from support.compilers import STRICT
from support.data import ROOT

INCLUDES = [f"-I{ROOT}/bindings/c/include", f"-I{ROOT}/bindings/cpp"]

LOOPS = """
#include <loaderd.hpp>

int64_t total(const loaderd::Batch& batch) {
  int64_t sum = 0;
  for (auto index : batch["index"].values<int64_t>()) sum += index;
  for (auto side : batch["index"].dimensions()) sum += side;
  return sum;
}
"""


@pytest.fixture
def compile_text(run, tmp_path):
    def compile_text(compiler, standard, text, status=0):
        if not shutil.which(compiler):
            pytest.skip(f"there is no {compiler}")
        source = tmp_path / ("user.cpp" if "++" in standard else "user.c")
        source.write_text(text)
        flags = [f"-std={standard}", "-O2", *STRICT, *INCLUDES]
        return run(compiler, *flags, "-c", source, "-o", tmp_path / "user.o", status=status)

    return compile_text


@pytest.mark.parametrize(
    ("compiler", "standard"), [("cc", "c99"), ("cc", "c23"), ("gcc-12", "c99")]
)
def test_the_c_header_draws_no_warning(compile_text, compiler, standard):
    compile_text(compiler, standard, "#include <loaderd.h>\n")


@pytest.mark.parametrize(
    ("compiler", "standard"), [("c++", "c++20"), ("c++", "c++23"), ("g++-12", "c++20")]
)
def test_loops_over_a_tensor_draw_no_warning(compile_text, compiler, standard):
    compile_text(compiler, standard, LOOPS)


@pytest.mark.parametrize("view", ['["index"]', ".tensors()"])
def test_a_view_of_a_temporary_batch_does_not_compile(compile_text, view):
    text = "#include <loaderd.hpp>\n"
    text += f"auto view(const loaderd::Dataset& data) {{ return data.sample({{}}){view}; }}"
    assert "deleted" in compile_text("c++", "c++20", text, status=1)
