#include "engine/inputsearch.h"

#include "base/strings.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

namespace lscope {
namespace {

using Inputs = std::vector<ChosenInput>;
using Shape = std::vector<std::int64_t>;

constexpr double mostElements = 1 << 25;
constexpr auto customarySides =
    std::to_array<std::int64_t>({256, 32, 384, 512, 299, 28, 64, 640, 128, 96, 112, 84, 224, 227, 518});

void collectTensors(InputSpec &spec, std::vector<InputSpec *> &tensors)
{
    if (spec.kind == InputSpec::Kind::Tensor)
        tensors.push_back(&spec);
    for (InputSpec &item : spec.items)
        collectTensors(item, tensors);
}

std::vector<InputSpec *> changeableTensors(Inputs &inputs)
{
    std::vector<InputSpec *> tensors;
    for (ChosenInput &input : inputs) {
        if (input.source == InputSource::Guessed || input.source == InputSource::Inferred)
            collectTensors(input.spec, tensors);
    }
    return tensors;
}

// Sizes in a message, but not the digits of a name such as mat1 or Conv2d.
Shape numbersIn(std::string_view text)
{
    Shape numbers;
    for (std::size_t at = 0; at < text.size() && numbers.size() < 16; ++at) {
        const bool followsSize = at >= 2 && text[at - 1] == 'x' && isDigit(text[at - 2]);
        if (!isDigit(text[at]) || (at > 0 && isWordCharacter(text[at - 1]) && !followsSize))
            continue;
        std::int64_t number = 0;
        const char *end = std::from_chars(text.data() + at, text.end(), number).ptr;
        if (number > 0 && (end == text.end() || !isWordCharacter(*end) || *end == 'x'))
            numbers.push_back(number);
        at = end - text.data() - 1;
    }
    return numbers;
}

// The lists in a message: "Expected hidden size (2, 1, 256), got [1, 1, 64]".
std::vector<Shape> shapesIn(std::string_view text)
{
    std::vector<Shape> shapes;
    for (std::size_t open = text.find_first_of("(["); open != std::string_view::npos;
         open = text.find_first_of("([", open + 1)) {
        const std::string_view inside = text.substr(open + 1, text.find_first_of(")]", open) - open - 1);
        if (contains(inside, ",") && inside.find_first_not_of("0123456789, ") == std::string_view::npos)
            shapes.push_back(numbersIn(inside));
    }
    return shapes;
}

// The last dimension but one is a side whether the channels come first or last.
std::int64_t sideOf(const Shape &shape)
{
    return shape[shape.size() - (shape.size() > 3 ? 2 : 1)];
}

void setSides(Shape &shape, std::int64_t side)
{
    if (shape.size() > 2)
        std::replace(shape.begin() + 1, shape.end(), sideOf(shape), side);
}

// Makes the inputs that differ from the given ones in one way, the likeliest first.
class Variations
{
public:
    explicit Variations(Inputs inputs)
        : m_inputs(std::move(inputs))
    {}

    std::vector<Inputs> fromSizesIn(std::string_view reason)
    {
        const std::vector<Shape> shapes = shapesIn(reason);
        if (shapes.size() == 2 && shapes[0].size() == shapes[1].size()) {
            vary([&](InputSpec &tensor) {
                if (tensor.shape == shapes[0] || tensor.shape == shapes[1])
                    tensor.shape = shapes[tensor.shape == shapes[0] ? 1 : 0];
            });
        }
        const Shape numbers = numbersIn(reason);
        // Messages end with the mismatch, and name the two sizes close together.
        for (std::size_t distance = 1; distance < std::min<std::size_t>(numbers.size(), 5); ++distance) {
            for (std::size_t i = numbers.size() - distance; i-- > 0;) {
                replaceSize(numbers[i], numbers[i + distance]);
                replaceSize(numbers[i + distance], numbers[i]);
            }
        }
        if (contains(reason, "cannot be multiplied") && numbers.size() == 4) {
            rescale(numbers[1], numbers[2]);
        } else if (contains(reason, "must match the size") && numbers.size() >= 2) {
            rescale(numbers[0], numbers[1]);
            rescale(numbers[1], numbers[0]);
        } else if (contains(reason, "is invalid for input") && numbers.size() >= 2) {
            double wanted = 1;
            std::for_each(numbers.begin(), numbers.end() - 1,
                          [&](std::int64_t size) { wanted *= static_cast<double>(size); });
            rescale(numbers.back(), static_cast<std::int64_t>(std::min(wanted, 1e15)));
        }
        return std::exchange(m_found, {});
    }

    std::vector<Inputs> blind(std::string_view reason)
    {
        const std::string words = lowered(reason);
        if (contains(words, "type") || contains(words, "long") || contains(words, "not implemented for")) {
            for (const char *dtype : {"int64", "float32", "bool", "float64", "uint8"})
                vary([&](InputSpec &tensor) { tensor = InputSpec::tensor(dtype, tensor.shape); });
        }
        reshape(
            [](Shape &shape) { shape.insert(shape.begin() + (shape.empty() ? 0 : 1), shape.size() == 2 ? 16 : 1); });
        reshape([](Shape &shape) {
            if (shape.size() > 1)
                shape.erase(shape[0] == 1 ? shape.begin() : shape.end() - 1);
        });
        reshape([](Shape &shape) {
            if (shape.size() > 2)
                std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end()); // channels last
        });
        reshape([](Shape &shape) { shape = shape.size() < 4 ? Shape{1, 3, 224, 224} : Shape{1, 16000}; });
        reshape([](Shape &shape) {
            if (!shape.empty() && shape[0] == 1)
                shape[0] = 2;
        });
        reshape([](Shape &shape) {
            if (shape.size() == 2)
                shape.pop_back();
        });
        for (const std::int64_t side : customarySides)
            reshape([&](Shape &shape) { setSides(shape, side); });
        return std::exchange(m_found, {});
    }

private:
    // Applies the change to all tensors together, and then to each alone.
    void vary(const std::function<void(InputSpec &)> &change)
    {
        const std::size_t count = changeableTensors(m_inputs).size();
        for (std::size_t only = 0; only <= (count > 1 ? count : 0); ++only) {
            Inputs varied = m_inputs;
            const std::vector<InputSpec *> tensors = changeableTensors(varied);
            for (std::size_t i = 0; i < count; ++i) {
                if (only == 0 || only == i + 1)
                    change(*tensors[i]);
            }
            m_found.push_back(std::move(varied));
        }
    }

    void reshape(const std::function<void(Shape &)> &change)
    {
        vary([&](InputSpec &tensor) { change(tensor.shape); });
    }

    void replaceSize(std::int64_t got, std::int64_t wanted)
    {
        reshape([&](Shape &shape) {
            if (got > 1 || shape.size() > 2)
                std::replace(shape.begin() + (got == 1 ? 1 : 0), shape.end(), got, wanted);
        });
    }

    // A later layer got so many values and wants so many: the free sizes must grow or shrink to match.
    void rescale(std::int64_t got, std::int64_t wanted)
    {
        const double ratio = static_cast<double>(wanted) / static_cast<double>(got);
        for (const bool snap : {true, false}) {
            reshape([&](Shape &shape) {
                if (shape.size() < 2)
                    return;
                const bool isImage = shape.size() > 3;
                const double side = static_cast<double>(sideOf(shape))
                                    * std::pow(ratio, isImage ? 1.0 / static_cast<double>(shape.size() - 2) : 1);
                auto size = static_cast<std::int64_t>(std::clamp(std::round(side), 1.0, mostElements));
                if (!isImage) {
                    shape.back() = size;
                    return;
                }
                // Unpadded convolutions trim the edges, so the right side is only near the scaled one.
                const auto distance = [&](std::int64_t other) {
                    return other == sideOf(shape) || (other > sideOf(shape)) != (ratio > 1)
                               ? 1e9
                               : std::abs(std::log(static_cast<double>(other) / side));
                };
                setSides(shape, snap ? std::ranges::min(customarySides, {}, distance) : size);
            });
        }
    }

    Inputs m_inputs;
    std::vector<Inputs> m_found;
};

std::string keyOf(const Inputs &inputs)
{
    return joined(inputs, ";", [](const ChosenInput &input) { return toText(input.spec); });
}

bool isModest(Inputs inputs)
{
    return std::ranges::all_of(changeableTensors(inputs), [](const InputSpec *tensor) {
        double elements = 1;
        for (const std::int64_t size : tensor->shape)
            elements *= static_cast<double>(size);
        return elements <= mostElements && tensor->shape.size() <= 6;
    });
}

// Tries first what comes from the trial that got furthest.
class Frontier
{
public:
    struct Candidate
    {
        Inputs inputs;
        std::size_t parentProgress = 0;
        int stalls = 0; // trials in a row, up to this one, that got no further
    };

    void expand(const Candidate &tried, const Trial &trial)
    {
        m_tried.insert(keyOf(tried.inputs));
        const int stalls = trial.progress > tried.parentProgress ? 0 : tried.stalls + 1;
        if (trial.progress < tried.parentProgress || stalls > 3)
            return;
        Variations variations(tried.inputs);
        add(variations.fromSizesIn(trial.reason), trial, stalls, stalls < 3 ? 0 : 2);
        if (stalls < 2)
            add(variations.blind(trial.reason), trial, stalls, stalls == 0 ? 1 : 3);
    }

    std::optional<Candidate> next()
    {
        while (!m_queue.empty()) {
            Candidate candidate = std::move(m_queue.extract(m_queue.begin()).mapped());
            if (m_tried.insert(keyOf(candidate.inputs)).second)
                return candidate;
        }
        return std::nullopt;
    }

private:
    void add(std::vector<Inputs> found, const Trial &trial, int stalls, int rank)
    {
        for (Inputs &inputs : found) {
            if (isModest(inputs))
                m_queue.insert({{~trial.progress, rank, ++m_added}, {std::move(inputs), trial.progress, stalls}});
        }
    }

    std::set<std::string> m_tried;
    std::size_t m_added = 0;
    std::map<std::tuple<std::size_t, int, std::size_t>, Candidate> m_queue;
};

} // namespace

std::optional<Inputs> searchInputs(const Inputs &start, const Trial &failure, const RunTrial &run)
{
    Frontier frontier;
    frontier.expand({start, 0, -1}, failure);
    for (int count = 0; count < maxTrials; ++count) {
        auto candidate = frontier.next();
        if (!candidate)
            break;
        const Trial trial = run(candidate->inputs);
        if (!trial.succeeded) {
            frontier.expand(*candidate, trial);
            continue;
        }
        for (std::size_t i = 0; i < start.size(); ++i) {
            if (candidate->inputs[i].spec != start[i].spec)
                candidate->inputs[i].source = InputSource::Guessed;
        }
        return std::move(candidate->inputs);
    }
    return std::nullopt;
}

} // namespace lscope
