#pragma once

#include "python/extension/cpython.h"

#include <vector>

namespace lscope {

// Finds the TensorImpls in Python's values, without running any Python code or linking with PyTorch.
class TensorFinder
{
public:
    // Learns from one tensor where such an object keeps its TensorImpl.
    void calibrate(PyObject *tensorType, PyObject *sample, void *impl);

    // Null for anything but a tensor.
    void *implOf(PyObject *value) const;
    // Looks inside tuples, lists and dicts.
    void collect(PyObject *value, std::vector<void *> &impls, int depth = 0) const;

private:
    PyTypeObject *m_type = nullptr;
    PyTypeObject *m_usualType = nullptr; // the sample's, which is quicker to check
    std::size_t m_word = 0;
};

} // namespace lscope
