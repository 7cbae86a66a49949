#include "analysis/breakdown.h"

#include <algorithm>
#include <map>

namespace lscope {
namespace {

class Tally
{
public:
    void count(TextId name, Figure timeNs)
    {
        Part &part = m_parts[name];
        ++part.count;
        add(part.timeNs, timeNs);
    }

    std::vector<Part> sorted(const Profile &profile) const
    {
        std::vector<Part> parts;
        for (const auto &[name, part] : m_parts) {
            if (name != 0)
                parts.push_back({profile.text(name), part.count, part.timeNs});
        }
        std::ranges::stable_sort(parts, std::ranges::greater(), &Part::timeNs);
        return parts;
    }

private:
    std::map<TextId, Part> m_parts;
};

} // namespace

Breakdown breakdownOf(const Views &views, const Subject &subject)
{
    const Profile &profile = views.profile();
    const Mask steps = stepsOf(profile, subject);
    const std::vector<Row> &calls = views.table(View::Calls)->rows;
    Tally operators;
    Tally kernels;
    Tally lines;
    for (std::size_t step = 0; step < steps.size(); ++step) {
        if (steps[step])
            lines.count(profile.steps[step].source, calls[step + 1].timeNs);
    }
    // An operator's steps can hold other operators too, whose time and kernels are not its own.
    if (subject.kind != Subject::Kind::Operator) {
        const std::vector<Figure> &times = views.table(View::Operators)->operatorTimes;
        for (std::size_t op = 0; op < times.size(); ++op) {
            if (steps[profile.operators[op].step])
                operators.count(profile.operators[op].name, times[op]);
        }
        for (const Kernel &kernel : profile.kernels) {
            if (steps[kernel.step])
                kernels.count(kernel.name, kernel.timeNs);
        }
    }
    return {operators.sorted(profile), kernels.sorted(profile), lines.sorted(profile)};
}

} // namespace lscope
