#pragma once

#include "measure/listeners.h"
#include "probes/packedweights.h"

#include <c10/util/SmallVector.h>

namespace lscope {

// Writes libtorch's values as plain operands. It never calls into Python, and keeps its buffers.
class OperandWriter
{
public:
    enum class Contents : std::uint8_t { None, OnHost, Anywhere }; // of integer vectors. A GPU's take a wait

    // Without `packed`, packed weights are written as None.
    void begin(PackedWeights *packed = nullptr, Contents contents = Contents::None);
    void add(const IValue &value, bool isWritten = false);
    void add(const at::Tensor &tensor, bool isWritten = false);
    RawOperands operands() const;

private:
    void addValue(const IValue &value, int depth);
    void addList(IValues items, int depth);
    void addTensor(const at::Tensor &tensor);
    void addUnusual(const at::Tensor &tensor);
    void addSizes(c10::IntArrayRef sizes, at::ScalarType dtype);
    void addNested(const at::Tensor &tensor);
    void addContents(const at::Tensor &tensor);
    void addPacked(const ObjectPtr &object);

    PackedWeights *m_packed = nullptr;
    Contents m_contents = Contents::None;
    std::int32_t m_tensorCount = 0;
    std::optional<at::ScalarType> m_lastDtype;
    std::int64_t m_dtypeWord = 0; // for that, without a length
    bool m_isWritten = false;
    bool m_isFake = false;
    bool m_hasSubclass = false;
    c10::SmallVector<BlockUse, 4> m_blocks;
    c10::SmallVector<std::int64_t, 24> m_words;
};

} // namespace lscope
