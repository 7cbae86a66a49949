#include "pt2/parse/dynamicsizes.h"

#include "base/strings.h"
#include "profile/dimension.h"
#include "pt2/parse/sizeexpression.h"

#include <algorithm>
#include <format>

namespace lscope {
namespace {

class SizeNamer
{
public:
    DynamicSizes run(const ExportProgram &program)
    {
        for (const ExportInput &input : program.inputs)
            addDimensions(input, m_result.dimensions.emplace_back());
        return std::move(m_result);
    }

private:
    void addDimensions(const ExportInput &input, std::vector<std::string> &texts)
    {
        for (const ExportInput &item : input.items)
            addDimensions(item, texts);
        for (std::size_t dimension = 0; dimension < input.example.shape.size(); ++dimension) {
            const auto size = linearSizeOf(input.symbols[dimension]);
            if (!size) {
                texts.emplace_back();
                continue;
            }
            const auto [entry, isNew] = m_names.try_emplace(size->symbol);
            if (isNew) {
                entry->second = nameFor(size->symbol, input.example, dimension);
                m_result.sizes.push_back({entry->second, size->symbolFor(input.example.shape[dimension])});
            }
            texts.push_back((size->step == 1 ? "" : std::format("{:.0f}*", size->step)) + entry->second
                            + (size->start == 0 ? "" : std::format("{:+.0f}", size->start)));
        }
    }

    std::string nameFor(const std::string &symbol, const InputSpec &tensor, std::size_t dimension) const
    {
        const bool isIds = isIntegerDtype(tensor.dtype) && tensor.shape.size() == 2;
        const std::string usual = dimension == 0 && tensor.shape.size() > 1 ? "batch" : isIds ? "length" : "";
        for (const std::string &name : {usual, symbol}) {
            if (isDimensionName(name) && std::ranges::count(m_result.sizes, name, &NamedSize::name) == 0)
                return name;
        }
        return std::format("size{}", m_names.size());
    }

    DynamicSizes m_result;
    std::map<std::string, std::string> m_names; // by symbol
};

} // namespace

std::int64_t LinearSize::symbolFor(std::int64_t size) const
{
    return static_cast<std::int64_t>(std::clamp((static_cast<double>(size) - start) / step, -0x1p62, 0x1p62));
}

std::optional<LinearSize> linearSizeOf(std::string_view expression)
{
    std::string name;
    const auto valueAt = [&](std::int64_t value) {
        const auto result = evaluateSizeExpression(expression, [&](const std::string &symbol) {
            if (name.empty())
                name = symbol;
            return name == symbol ? std::optional(value) : std::nullopt;
        });
        return result ? std::optional(asDouble(*result)) : std::nullopt;
    };
    const auto start = valueAt(0);
    const auto next = valueAt(1);
    if (!start || !next || *next - *start < 1 || valueAt(2) != 2 * *next - *start)
        return std::nullopt;
    return LinearSize{name, *next - *start, *start};
}

DynamicSizes dynamicSizesOf(const ExportProgram &program)
{
    return SizeNamer().run(program);
}

} // namespace lscope
