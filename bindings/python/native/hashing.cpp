#include <string>

#include "module.hpp"

namespace loaderd::python {
namespace {

// Deeper than any sample; only a cycle gets here.
constexpr int kMaxDepth = 32;

// Spells out a value, in the same way in every process.
class Spelling {
 public:
  explicit Spelling(nb::handle simplify) : simplify_(simplify) {}

  void add(nb::handle value, int depth = 0) {
    PyObject* const object = value.ptr();
    if (depth > kMaxDepth || value.is_none()) return add_word('n', 0);
    if (PyLong_Check(object)) return add_word('i', PyLong_AsUnsignedLongLongMask(object));
    if (PyFloat_CheckExact(object)) return add_word('f', PyFloat_AsDouble(object));
    if (PyUnicode_Check(object)) {
      return add_bytes('s', nb::steal(PyUnicode_AsEncodedString(object, "utf-8", "surrogatepass")));
    }
    if (PyBytes_Check(object) || PyMemoryView_Check(object)) return add_bytes('b', value);
    if (PyDict_CheckExact(object)) return add_items('d', nb::steal(PyDict_Items(object)), depth);
    if (PyList_Check(object) || PyTuple_Check(object)) return add_items('l', value, depth);
    add(simplify_(value), depth + 1);
  }

  uint64_t hash(uint64_t previous) const {
    return loaderd_hash(previous, text_.data(), text_.size());
  }

 private:
  template <class Word>
  void add_word(char kind, Word word) {
    text_.push_back(kind);
    text_.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  void add_bytes(char kind, nb::handle bytes) {
    if (!bytes) nb::raise_python_error();
    const Buffer buffer(bytes);
    add_word(kind, loaderd_hash(0, buffer.data(), buffer.size()));
  }
  void add_items(char kind, nb::handle items, int depth) {
    if (!items) nb::raise_python_error();
    add_word(kind, nb::len(items));
    for (const nb::handle item : items) add(item, depth + 1);
  }

  nb::handle simplify_;
  std::string text_;
};

}  // namespace

void bind_hashing(nb::module_& module) {
  module.def("hash", [](uint64_t previous, nb::handle bytes) {
    const Buffer buffer(bytes);
    return loaderd_hash(previous, buffer.data(), buffer.size());
  });
  // `simplify` turns any value that is not of a built-in type into one that is.
  module.def(
      "hash_value",
      [](uint64_t previous, nb::handle value, nb::handle simplify) {
        Spelling spelling(simplify);
        spelling.add(value);
        return spelling.hash(previous);
      },
      nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace loaderd::python
