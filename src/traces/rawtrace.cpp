#include "traces/rawtrace.h"

#include "base/strings.h"
#include "traces/arguments.h"
#include "traces/jsonfields.h"
#include "traces/jsonstream.h"
#include "traces/resultshapes.h"
#include "traces/timemending.h"

#include <charconv>
#include <cmath>
#include <cstring>
#include <format>
#include <unordered_map>

namespace lscope {
namespace {

namespace json = simdjson::ondemand;
using SpanKind = RawTrace::Span::Kind;

constexpr std::size_t mostEvents = 100'000'000;
constexpr std::size_t longestName = 1000;
constexpr std::string_view modulePrefix = "nn.Module: ";
constexpr std::string_view nodePrefix = "autograd::engine::evaluate_function: ";

// The compiler makes a call of ==, and there are some thirty for each event.
template<std::size_t size>
[[gnu::always_inline]] inline bool is(std::string_view text, const char (&literal)[size]) // NOLINT(*-avoid-c-arrays)
{
    return text.size() == size - 1 && std::memcmp(text.data(), literal, text.size()) == 0;
}

// A value as it is written, without any quotation marks: some writers put numbers in them.
[[gnu::always_inline]] inline std::string_view tokenOf(json::value &value)
{
    std::string_view token = value.raw_json_token();
    while (!token.empty() && static_cast<unsigned char>(token.back()) <= ' ')
        token.remove_suffix(1);
    return token.size() >= 2 && token.starts_with('"') ? token.substr(1, token.size() - 2) : token;
}

// Most have no escapes, and need no copy.
std::string_view textOf(json::value &value)
{
    const std::string_view token = tokenOf(value);
    return token.find('\\') == std::string_view::npos ? token : value.get_string(true).value();
}

std::int64_t integerIn(std::string_view token, std::int64_t otherwise)
{
    std::from_chars(token.begin(), token.end(), otherwise);
    return otherwise;
}

std::int32_t smallIntegerIn(std::string_view token)
{
    return static_cast<std::int32_t>(std::clamp<std::int64_t>(integerIn(token, 0), 0, 1'000'000));
}

std::int64_t bytesIn(std::string_view token, std::int64_t otherwise)
{
    constexpr std::int64_t most = std::int64_t{1} << 48;
    return std::clamp(integerIn(token, otherwise), -most, most);
}

// From microseconds as Kineto writes them: whole, or with three decimals. Only for speed.
std::optional<std::int64_t> usualNanosecondsIn(std::string_view token)
{
    constexpr std::size_t mostWholeDigits = 15;
    const bool hasDecimals = token.size() > 4 && token[token.size() - 4] == '.';
    const std::size_t wholeDigits = token.size() - (hasDecimals ? 4 : 0);
    if (token.empty() || wholeDigits > mostWholeDigits)
        return std::nullopt;
    std::int64_t digits = 0;
    for (const std::string_view part :
         {token.substr(0, wholeDigits), token.substr(wholeDigits + (hasDecimals ? 1 : 0))}) {
        for (const char digit : part) {
            if (digit < '0' || digit > '9')
                return std::nullopt;
            digits = 10 * digits + (digit - '0');
        }
    }
    return hasDecimals ? digits : 1000 * digits;
}

// From microseconds. A double does not hold all digits of a time since 1970, so the fraction is read apart.
std::optional<std::int64_t> nanosecondsIn(std::string_view token)
{
    if (const std::optional<std::int64_t> ns = usualNanosecondsIn(token))
        return ns;
    constexpr double most = 4e15;
    const std::size_t point = token.find_first_of("eE") == std::string_view::npos ? token.find('.') : token.size();
    const std::string_view start = token.substr(0, point);
    double whole = 0;
    double fraction = 0;
    if (std::from_chars(start.begin(), start.end(), whole).ec != std::errc() || !(std::abs(whole) < most))
        return std::nullopt;
    std::from_chars(token.begin() + start.size(), token.end(), fraction);
    const double rest = whole - std::trunc(whole) + std::copysign(fraction, whole);
    return static_cast<std::int64_t>(whole) * 1000 + std::llround(rest * 1000);
}

enum class Category : std::uint8_t { Unknown, Useless, Operator, Range, Python, Launch, Work, Instant };

Category categoryOf(std::string_view name)
{
    if (is(name, "python_function"))
        return Category::Python;
    if (is(name, "cpu_op") || is(name, "Operator"))
        return Category::Operator;
    if (is(name, "cpu_instant_event"))
        return Category::Instant;
    if (is(name, "user_annotation"))
        return Category::Range;
    if (name.ends_with("_runtime") || name.ends_with("_driver") || is(name, "Runtime"))
        return Category::Launch;
    const bool isWork =
        is(name, "kernel") || name.starts_with("gpu_mem") || is(name, "Kernel") || name.starts_with("Mem");
    return isWork ? Category::Work : Category::Useless;
}

// "train.py(12): main", as opposed to "<built-in method ...>" and "torch/nn/functional.py(90): relu".
bool isFunctionOutsidePyTorch(std::string_view name)
{
    return !name.starts_with('<') && !name.starts_with("torch/") && !contains(name, "-packages/torch/");
}

// As they are written, but for the name.
struct Fields
{
    Category category = Category::Unknown;
    std::optional<std::string_view> name;
    std::string_view categoryName, phase, process, thread, start, duration;
    std::string_view externalId, order, correlation, node, nodeThread;
    std::string_view device, deviceType, address, bytes, total, reserved;
    ArgumentTexts arguments;

    bool isUseless() const
    {
        return category == Category::Useless
               || (category == Category::Python && name && !isFunctionOutsidePyTorch(*name));
    }

    void read(json::field &field)
    {
        const std::string_view key = field.escaped_key();
        json::value &value = field.value();
        if (is(key, "ph"))
            phase = tokenOf(value);
        else if (is(key, "cat"))
            category = categoryOf(categoryName = tokenOf(value));
        else if (is(key, "name") && value.is_string())
            name = textOf(value);
        else if (is(key, "pid"))
            process = tokenOf(value);
        else if (is(key, "tid"))
            thread = tokenOf(value);
        else if (is(key, "ts"))
            start = tokenOf(value);
        else if (is(key, "dur"))
            duration = tokenOf(value);
        else if (is(key, "args") && value.raw_json_token().starts_with('{'))
            readArguments(value.get_object());
    }

    std::string_view *numberAt(std::string_view key)
    {
        if (is(key, "Ev Idx"))
            return &order;
        if (is(key, "External id") || is(key, "external id"))
            return &externalId;
        if (is(key, "correlation"))
            return &correlation;
        if (is(key, "Sequence number"))
            return &node;
        if (is(key, "Fwd thread id"))
            return &nodeThread;
        if (is(key, "device") || is(key, "Device Id"))
            return &device;
        if (is(key, "Device Type"))
            return &deviceType;
        if (is(key, "Addr"))
            return &address;
        if (is(key, "Bytes"))
            return &bytes;
        if (is(key, "Total Allocated"))
            return &total;
        if (is(key, "Total Reserved"))
            return &reserved;
        return nullptr;
    }

    void readArguments(json::object object)
    {
        forEachField(object, [&](json::field &field) {
            const std::string_view key = field.escaped_key();
            if (std::string_view *number = numberAt(key))
                *number = tokenOf(field.value());
            else if (is(key, "Input Dims") || is(key, "Input dims"))
                arguments.sizes = field.value().raw_json();
            else if (is(key, "Input type"))
                arguments.types = field.value().raw_json();
            else if (is(key, "Input Strides"))
                arguments.strides = field.value().raw_json();
            else if (is(key, "Concrete Inputs"))
                arguments.scalars = field.value().raw_json();
            return true;
        });
    }
};

// Numbers each distinct text, and allocates only for a new one.
class Numbering
{
public:
    std::int32_t numberOf(std::string_view text, const auto &add)
    {
        const auto found = m_numbers.find(text);
        return found != m_numbers.end() ? found->second
                                        : m_numbers.emplace(text, static_cast<std::int32_t>(add())).first->second;
    }

    void forgetBeyond(std::size_t count)
    {
        if (m_numbers.size() > count)
            m_numbers.clear();
    }

private:
    struct Hash : std::hash<std::string_view>
    {
        using is_transparent = void; // NOLINT(readability-identifier-naming)
    };

    std::unordered_map<std::string, std::int32_t, Hash, std::equal_to<>> m_numbers;
};

class Reader final : public TraceVisitor
{
public:
    explicit Reader(const std::function<double()> &shareRead)
        : m_shareRead(shareRead)
    {}

    // Before PyTorch 1.11, nothing stood around a node of autograd's.
    RawTrace finish()
    {
        for (const auto &[index, node, thread] : m_bareNodes) {
            RawTrace::Span &span = m_trace.spans[index];
            std::tie(span.kind, span.node, span.detail) = std::tuple(SpanKind::Node, node, thread);
        }
        return std::move(m_trace);
    }

    void readMember(std::string_view key, json::value value) override
    {
        const std::int64_t number = integerIn(tokenOf(value), 0);
        if (key == "baseTimeNanoseconds")
            m_trace.baseNs = std::clamp<std::int64_t>(number, 0, 4'000'000'000'000'000'000);
        else if (key == "cuda_runtime_version" && number > 0)
            m_trace.libraries = std::format("CUDA {}.{}", number / 1000, number % 1000 / 10);
        else if (key == "hip_runtime_version" && number > 0)
            m_trace.libraries = std::format("HIP {}.{}", number / 10'000'000, number / 100'000 % 100);
        else if (key == "deviceProperties" && value.raw_json_token().starts_with('['))
            readDevices(value.get_array());
        else if (key == "distributedInfo" && value.raw_json_token().starts_with('{'))
            readRank(value.get_object());
    }

    bool readEvent(json::object event) override
    {
        Fields fields;
        forEachField(event, [&](json::field &field) {
            fields.read(field);
            return !fields.isUseless();
        });
        if (fields.isUseless())
            return false;
        const std::optional<std::int64_t> startNs = nanosecondsIn(fields.start);
        if (startNs && fields.name == "[memory]")
            addAllocation(fields, *startNs);
        else if (startNs && fields.phase == "X")
            addSpan(fields, *startNs, std::max<std::int64_t>(nanosecondsIn(fields.duration).value_or(0), 0));
        if (++m_eventCount % (mostEvents / 50) == 0)
            checkEventCount();
        return true;
    }

private:
    void checkEventCount() const
    {
        const double share = m_shareRead ? m_shareRead() : -1;
        if (m_eventCount >= mostEvents || (share > 0 && static_cast<double>(m_eventCount) > 1.2 * share * mostEvents))
            throw TraceError(std::format("has more than {} events", withThousands(mostEvents)),
                             "Record fewer iterations.");
    }

    void readDevices(json::array devices)
    {
        for (json::value device : devices) {
            std::int32_t id = 0;
            std::string_view name;
            if (!device.raw_json_token().starts_with('{'))
                continue;
            for (json::field field : device.get_object()) {
                if (field.escaped_key() == "id")
                    id = smallIntegerIn(tokenOf(field.value()));
                else if (field.escaped_key() == "name" && field.value().is_string())
                    name = field.value().get_string(true);
            }
            m_trace.deviceNames[id] = shortened(name, 100);
        }
    }

    void readRank(json::object job)
    {
        for (json::field field : job) {
            if (field.escaped_key() == "rank")
                m_trace.rank = smallIntegerIn(tokenOf(field.value()));
            else if (field.escaped_key() == "world_size")
                m_trace.worldSize = smallIntegerIn(tokenOf(field.value()));
        }
    }

    TextId textId(std::string_view text)
    {
        return m_texts.numberOf(text, [&] {
            m_trace.texts.push_back(shortened(text, longestName));
            return m_trace.texts.size() - 1;
        });
    }

    std::int32_t threadOf(const Fields &fields)
    {
        if (const auto &threads = m_trace.threads; !threads.empty() && threads[m_lastThread].id == fields.thread
                                                   && threads[m_lastThread].process == fields.process)
            return m_lastThread;
        m_key.assign(fields.process).append(1, '"').append(fields.thread);
        return m_lastThread = m_threads.numberOf(m_key, [&] {
            m_trace.threads.push_back({std::string(fields.process), std::string(fields.thread)});
            return m_trace.threads.size() - 1;
        });
    }

    // Most operators repeat, so their arguments are known by their texts.
    std::int32_t argumentsOf(const Fields &fields, std::string_view name)
    {
        constexpr std::size_t mostRemembered = 50'000;
        const ArgumentTexts &texts = fields.arguments;
        if (texts.sizes.empty())
            return 0;
        m_key.assign(name).append(texts.sizes).append(texts.types).append(texts.strides).append(texts.scalars);
        m_arguments.forgetBeyond(mostRemembered);
        return m_arguments.numberOf(m_key, [&] {
            const std::vector<std::int64_t> inputs = operandWordsOf(texts);
            m_trace.arguments.push_back({m_trace.operands.add(inputs),
                                         m_trace.operands.add(resultWordsOf(name, inputs)), !texts.scalars.empty()});
            return m_trace.arguments.size() - 1;
        });
    }

    void addAllocation(const Fields &fields, std::int64_t timeNs)
    {
        const std::int32_t device =
            integerIn(fields.deviceType, 0) == 0 ? RawTrace::host : smallIntegerIn(fields.device);
        if (fields.deviceType == "12") // c10::DeviceType::XPU
            m_trace.deviceType = "xpu";
        m_trace.allocations.push_back({timeNs, integerIn(fields.order, 0), integerIn(fields.address, 0),
                                       bytesIn(fields.bytes, 0), bytesIn(fields.total, notMeasured), device});
        std::int64_t &reserved = m_trace.reservedBytes[device];
        reserved = std::max(reserved, bytesIn(fields.reserved, 0));
    }

    // "xpu_runtime". AMD's GPUs are `cuda` to PyTorch.
    void noteDeviceType(std::string_view category)
    {
        if (const std::string_view type = category.substr(0, category.rfind('_'));
            isOneOf(type, "xpu mtia hpu npu privateuse1"))
            m_trace.deviceType = type;
    }

    void addSpan(const Fields &fields, std::int64_t startNs, std::int64_t durationNs)
    {
        std::string_view name = fields.name.value_or("");
        const std::int64_t id = integerIn(fields.externalId, 0);
        const std::int64_t correlation = integerIn(fields.correlation, 0);
        if (fields.category == Category::Work) {
            const std::string_view stream = fields.thread.substr(fields.thread.rfind(' ') + 1); // or "stream 7"
            return m_trace.gpu.work.push_back({{textId(name), startNs, durationNs, smallIntegerIn(stream)},
                                               correlation,
                                               id,
                                               smallIntegerIn(fields.device.empty() ? fields.process : fields.device)});
        }
        if (fields.category == Category::Launch && fields.categoryName.front() != 'c')
            noteDeviceType(fields.categoryName);
        if (fields.category == Category::Launch)
            return m_trace.gpu.launches.push_back(
                {correlation, id, startNs, threadOf(fields), textId(name), effectOf(name), waitsForGpu(name)});
        if (fields.category == Category::Python && !name.starts_with(modulePrefix))
            return m_trace.functions.push_back({startNs, startNs + durationNs, textId(name), threadOf(fields)});
        // NCCL's own name for a collective repeats its operator, and may run on long after it.
        // The profiler before Kineto wrote no categories.
        if ((fields.category == Category::Unknown && fields.process != "CPU functions")
            || fields.category == Category::Instant || name.empty() || name.starts_with("nccl:"))
            return;

        RawTrace::Span span{startNs, startNs + durationNs, id, std::max<std::int64_t>(integerIn(fields.node, -1), -1)};
        if (fields.category == Category::Python) {
            span.kind = SpanKind::Module;
            span.id = integerIn(fields.order, 0);
            name.remove_prefix(modulePrefix.size());
        } else if (name.starts_with("ProfilerStep#")) {
            span.kind = SpanKind::Iteration;
        } else if (fields.category == Category::Range || roleOfRange(name).first != Event::Role::User) {
            span.kind = SpanKind::Range;
        } else if (name.starts_with(nodePrefix)) {
            span.kind = SpanKind::Node;
            span.detail = smallIntegerIn(fields.nodeThread);
            m_hasNodes = true;
            m_bareNodes.clear();
            name.remove_prefix(nodePrefix.size());
        } else {
            span.detail = argumentsOf(fields, name);
            const bool isNodesCall = integerIn(fields.nodeThread, 0) != 0; // it has that node's number
            if (!m_hasNodes
                && ((isNodesCall && !name.starts_with("aten::")) || name == "torch::autograd::AccumulateGrad"))
                m_bareNodes.emplace_back(m_trace.spans.size(), span.node, smallIntegerIn(fields.nodeThread));
            span.node = isNodesCall ? -1 : span.node;
        }
        span.name = textId(name);
        span.thread = threadOf(fields);
        m_trace.spans.push_back(span);
    }

    const std::function<double()> &m_shareRead;
    RawTrace m_trace;
    bool m_hasNodes = false;
    std::vector<std::tuple<std::size_t, std::int64_t, std::int32_t>> m_bareNodes; // a span, its number and its maker
    Numbering m_texts;
    Numbering m_threads;
    Numbering m_arguments;
    std::string m_key;
    std::int32_t m_lastThread = 0;
    std::size_t m_eventCount = 0;
};

} // namespace

RawTrace readRawTrace(const ReadBytes &read, const std::function<double()> &shareRead)
{
    Reader reader(shareRead);
    const Walk walk = visitTrace(read, reader);
    if (!walk.hasEvents)
        throw TraceError("is JSON, but not a trace: it has no list of traceEvents", howToMakeTrace);
    RawTrace trace = reader.finish();
    if (walk.mendedEvents > 0)
        trace.warnings.push_back(std::format("Layerscope repaired {} that the profiler had not written as valid JSON.",
                                             counted(walk.mendedEvents, "event")));
    if (walk.skippedEvents > 0)
        trace.warnings.push_back(
            std::format("The figures leave out {} that could not be read.", counted(walk.skippedEvents, "event")));
    mendTimes(trace);
    return trace;
}

} // namespace lscope
