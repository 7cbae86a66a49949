// Custom operators, for the tests of --library and of a model that crashes.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include <cstdlib>

TORCH_LIBRARY(testlibrary, library)
{
    library.def("own_product(Tensor a, Tensor b) -> Tensor",
                [](const at::Tensor &a, const at::Tensor &b) { return a.mul(b); });
    library.def("crash(Tensor a, Tensor b) -> Tensor",
                [](const at::Tensor &, const at::Tensor &) -> at::Tensor { std::abort(); });
}
