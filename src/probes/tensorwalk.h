#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <functional>

namespace lscope {

using c10::IValue;
using ObjectPtr = c10::intrusive_ptr<c10::ivalue::Object>;
using IValues = c10::ArrayRef<IValue>;

// Looks inside lists, tuples, dicts and script classes, but not into modules or packed weights.
void forEachTensor(const IValue &value, const std::function<void(const at::Tensor &)> &visit);

// The same walk, for C++ objects such as packed weights.
void forEachCustomObject(const IValue &value, const std::function<void(const ObjectPtr &)> &visit);

// The dense tensors that hold a sparse one's data; for any other, the tensor itself.
std::vector<at::Tensor> denseParts(const at::Tensor &tensor);

// The bytes of the elements, as opposed to those of the storage under a view.
std::int64_t bytesOf(const at::Tensor &tensor);

// What the allocator knows a tensor's block by. For one without a storage, the tensor's own address.
const void *blockAddressOf(const at::Tensor &tensor);

} // namespace lscope
