#include "script/inputs/proposals.h"

#include "base/strings.h"
#include "profile/inputparser.h"
#include "script/inputs/inputuses.h"
#include "script/inputs/inputvalues.h"

namespace lscope {
namespace {

using Kind = InputSpec::Kind;
using Shape = std::vector<std::int64_t>;

// Customary sizes for what nothing in the file fixes.
constexpr std::int64_t imageSide = 224;
constexpr std::int64_t volumeSide = 64;
constexpr std::int64_t featureMapSide = 8;
constexpr std::int64_t tokens = 128;

bool isMask(std::string_view name)
{
    return containsIgnoringCase(name, "mask");
}

const Use &partOf(const Use &use, std::size_t index)
{
    static const Use unused;
    return index < use.parts.size() ? use.parts[index] : unused;
}

Shape beforePermuting(const Shape &shape, const Shape &permutation)
{
    Shape order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    if (!std::ranges::is_permutation(permutation, order))
        return shape;
    Shape before(shape.size());
    for (std::size_t i = 0; i < shape.size(); ++i)
        before[permutation[i]] = shape[i];
    return before;
}

// The sides that an attribute such as image_size gives, on the root or on the layers near it.
Shape declaredSides(const ScriptModel &model)
{
    for (std::int32_t module = 0; module < std::min<std::int64_t>(std::ssize(model.modules()), 20); ++module) {
        for (const char *name : {"image_size", "img_size"}) {
            const auto slot = model.object(module)->type()->findAttributeSlot(name);
            const auto spec = slot ? specOf(model.object(module)->getSlot(*slot)) : std::nullopt;
            if (spec && spec->kind == Kind::Int && spec->integer > 0)
                return {spec->integer};
            Shape sides;
            for (const InputSpec &side : spec ? spec->items : std::vector<InputSpec>())
                sides.push_back(side.integer);
            if (!sides.empty() && std::ranges::min(sides) > 0)
                return sides;
        }
    }
    return {};
}

std::deque<Use> usesOf(const ScriptModel &model, const jit::Method &method)
{
    try {
        return traceArguments(model, scopedGraphOf(model, method.name(), c10::kCPU));
    } catch (const std::exception &) {
        // One odd method must not keep the file from opening. Its inputs are then plain guesses.
        return std::deque<Use>(method.num_inputs());
    }
}

// Proposes the arguments of one method, in order.
class Proposer
{
public:
    Proposer(const ScriptModel &model, const jit::Method &method)
        : m_uses(usesOf(model, method))
        , m_sides(declaredSides(model))
    {}

    Input propose(const c10::Argument &declared, std::size_t index, const InputSpec *recorded)
    {
        m_source = InputSource::Inferred;
        std::optional<InputSpec> spec;
        if (recorded) {
            spec = *recorded;
            completeRecorded(*spec, m_uses[index], declared.name());
            m_source = InputSource::File;
        } else if (const auto &usual = declared.default_value()) {
            spec = specOf(*usual);
            m_source = InputSource::File;
        } else {
            spec = infer(argumentTypeOf(*declared.type()), m_uses[index], declared.name());
            if (declared.type()->kind() == c10::TypeKind::DeviceObjType)
                spec = specOf(c10::Device(c10::kCPU));
        }
        return {declared.name(), spec ? toText(*spec) : "", spec ? m_source : InputSource::Guessed};
    }

private:
    static void fill(InputSpec &tensor, const Demand &demand, std::string_view name)
    {
        if (tensor.fill != InputSpec::Fill::Default)
            return;
        if (demand.kind == Demand::Kind::Ids && isIntegerDtype(tensor.dtype) && !isMask(name) && demand.size > 0) {
            tensor.fill = InputSpec::Fill::Range;
            tensor.high = static_cast<double>(demand.size);
        } else if (isMask(name)) {
            // True keeps a token, except in PyTorch's own padding masks.
            tensor.fill = containsIgnoringCase(name, "padding") ? InputSpec::Fill::Zeros : InputSpec::Fill::Ones;
        } else if (isIntegerDtype(tensor.dtype) && containsIgnoringCase(name, "len")) {
            tensor.fill = InputSpec::Fill::Ones;
        }
    }

    void completeRecorded(InputSpec &spec, const Use &use, std::string_view name) const
    {
        if (spec.kind == Kind::Tensor) {
            if (spec.dtype.empty())
                spec.dtype = use.demand.dtype.empty() ? "float32" : use.demand.dtype;
            fill(spec, use.demand, name);
        }
        for (std::size_t i = 0; i < spec.items.size(); ++i) {
            const bool isDict = spec.kind == Kind::Dict;
            const std::size_t part = isDict ? std::ranges::find(use.keys, spec.keys[i]) - use.keys.begin() : i;
            completeRecorded(spec.items[i], partOf(use, part), isDict ? spec.keys[i].text : name);
        }
    }

    Shape shapeFor(const Demand &demand)
    {
        if (demand.kind == Demand::Kind::Exact)
            return demand.shape;
        if (demand.kind == Demand::Kind::Features && demand.rank == 2)
            return {1, demand.size};
        if (demand.kind == Demand::Kind::Channels && demand.rank > 1
            && (m_sides.size() == 1 || std::ssize(m_sides) == demand.rank)) {
            Shape shape{1, demand.size};
            for (std::int64_t i = 0; i < demand.rank; ++i)
                shape.push_back(m_sides[m_sides.size() == 1 ? 0 : i]);
            return shape;
        }
        m_source = InputSource::Guessed;
        if (demand.kind == Demand::Kind::Ids)
            return {1, tokens};
        if (demand.kind == Demand::Kind::Features)
            return demand.isTimeFirst ? Shape{tokens, 1, demand.size} : Shape{1, tokens, demand.size};
        // One or two channels along one dimension are a waveform; more are features over time.
        const std::int64_t length = demand.size <= 2 ? customaryAudioSamples : tokens;
        Shape shape{1, demand.size};
        // No picture has dozens of channels: this is a decoder or a head.
        const std::int64_t side = demand.size > 16 ? featureMapSide : demand.rank == 2 ? imageSide : volumeSide;
        shape.resize(2 + demand.rank, demand.rank == 1 ? length : side);
        return shape;
    }

    InputSpec inferTensor(Demand demand, std::string_view name, bool isListItem)
    {
        const bool isUnknown = demand.kind == Demand::Kind::Unknown;
        if (isUnknown && m_previous) {
            // Masks, targets and the like mostly go with the tensor before them.
            m_source = InputSource::Guessed;
            InputSpec tensor = InputSpec::tensor(m_previous->dtype, m_previous->shape);
            if (containsIgnoringCase(name, "len"))
                tensor = InputSpec::tensor("int64", {1});
            fill(tensor, demand, name);
            return tensor;
        }
        if (isUnknown) {
            demand = m_uses.back().demand;
            demand.isDirect = false;
            demand.droppedDimensions = isListItem && demand.kind == Demand::Kind::Channels ? -1 : 0;
            if (demand.kind == Demand::Kind::Unknown)
                demand = {
                    .kind = Demand::Kind::Features, .size = tokens, .rank = 2, .dtype = "float32", .isDirect = false};
        }
        InputSpec tensor = InputSpec::tensor(demand.dtype, shapeFor(demand));
        tensor.shape = beforePermuting(tensor.shape, demand.permutation);
        if (demand.droppedDimensions > 0)
            tensor.shape.insert(tensor.shape.begin(), tokens);
        else if (demand.droppedDimensions < 0 && tensor.shape.size() > 1)
            tensor.shape.erase(tensor.shape.begin() + (demand.size == 1 && !isListItem ? 1 : 0));
        // Attributes that name the image's size are believed even through a reshape.
        if (!demand.isDirect && (m_sides.empty() || demand.kind != Demand::Kind::Channels))
            m_source = InputSource::Guessed;
        fill(tensor, demand, name);
        return m_previous.emplace(tensor);
    }

    std::optional<InputSpec> infer(const ArgumentType &type, const Use &use, std::string_view name,
                                   bool isListItem = false)
    {
        using Declared = ArgumentType::Kind;
        switch (type.kind) {
        case Declared::Tensor:
            return inferTensor(use.demand, name, isListItem);
        case Declared::Union:
            m_source = InputSource::Guessed;
            return infer(type.elements.front(), use, name);
        case Declared::List:
        case Declared::Tuple:
        case Declared::Dict:
            return inferContainer(type, use, name);
        case Declared::Any:
            return std::nullopt;
        default:
            m_source = InputSource::Guessed;
            return parseInput(type.kind == Declared::None ? "none" : type.kind == Declared::Bool ? "false" : "1", type);
        }
    }

    std::optional<InputSpec> inferContainer(const ArgumentType &type, const Use &use, std::string_view name)
    {
        using Declared = ArgumentType::Kind;
        const bool isList = type.kind == Declared::List;
        const bool isDict = type.kind == Declared::Dict;
        InputSpec spec{.kind = isList ? Kind::List : isDict ? Kind::Dict : Kind::Tuple, .keys = use.keys};
        const std::size_t count = isList   ? std::max<std::size_t>(use.parts.size(), 1)
                                  : isDict ? use.keys.size()
                                           : type.elements.size();
        if (isList || count == 0)
            m_source = InputSource::Guessed;
        for (std::size_t i = 0; i < count; ++i) {
            // A list that is only stacked or joined has the demand on itself.
            const Use &part = isList && use.parts.empty() ? use : partOf(use, i);
            auto item = infer(type.elements.at(isList   ? 0
                                               : isDict ? 1
                                                        : i),
                              part, isDict ? use.keys[i].text : name, isList);
            if (!item)
                return std::nullopt;
            spec.items.push_back(std::move(*item));
        }
        return spec;
    }

    std::deque<Use> m_uses;
    Shape m_sides;
    InputSource m_source = InputSource::Inferred; // of the argument in hand
    std::optional<InputSpec> m_previous;
};

bool fitsType(const InputSpec &spec, const ArgumentType &type)
{
    try {
        parseInput(toText(spec), type);
        return true;
    } catch (const std::exception &) {
        return false;
    }
}

bool isWorthProfiling(const std::string &name)
{
    return !name.starts_with("__") && !contains(name, "bundled_inputs");
}

} // namespace

std::vector<Method> describeMethods(const LoadedFile &file)
{
    const ScriptModel &model = *file.model;
    std::vector<Method> methods;
    for (const jit::Method &method : model.root().get_methods()) {
        if (!isWorthProfiling(method.name()))
            continue;
        const auto declared = std::span(method.function().getSchema().arguments()).subspan(1);
        const auto record = file.recordedInputs.find(method.name());
        const auto recorded = record == file.recordedInputs.end() ? std::span<const InputSpec>() : record->second;
        Proposer proposer(model, method);
        Method described{method.name(), {}, file.dynamicSizes};
        for (std::size_t i = 0; i < declared.size(); ++i) {
            const ArgumentType type = argumentTypeOf(*declared[i].type());
            const bool isRecorded = i < recorded.size() && fitsType(recorded[i], type);
            described.arguments.push_back(
                {type, proposer.propose(declared[i], i, isRecorded ? &recorded[i] : nullptr)});
        }
        methods.insert(isOneOf(method.name(), "forward forward__0") ? methods.begin() : methods.end(),
                       std::move(described));
    }
    return methods;
}

} // namespace lscope
