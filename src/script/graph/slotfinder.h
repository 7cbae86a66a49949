#pragma once

#include "probes/torch.h"

#include <string>
#include <unordered_map>

namespace lscope {

// Finds an attribute's slot by its name. libtorch searches the class from the start each time, which is
// quadratic in the length of a Sequential. The classes must outlive this.
class SlotFinder
{
public:
    static bool isWide(const c10::ClassType &type) { return type.numAttributes() > 2000; }

    std::size_t slotOf(const c10::ClassType &type, const std::string &name)
    {
        if (!isWide(type))
            return type.getAttributeSlot(name);
        auto &slots = m_slots[&type];
        for (std::size_t slot = slots.size(); slot < type.numAttributes(); ++slot)
            slots.emplace(type.getAttributeName(slot), slot);
        return slots.at(name);
    }

private:
    std::unordered_map<const c10::ClassType *, std::unordered_map<std::string, std::size_t>> m_slots;
};

} // namespace lscope
