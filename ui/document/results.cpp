#include "document/results.h"

#include "analysis/survey.h"

namespace lscope {

Results::Results(std::shared_ptr<const Profile> profile, std::shared_ptr<const Views> baseline)
    : views(std::make_shared<const Views>(std::move(profile)))
    , findings(findingsOf(*views))
{
    for (std::size_t view = 0; view < mainViewCount; ++view)
        surveyOf(views->table(static_cast<View>(view)));
    compareWith(std::move(baseline));
}

void Results::compareWith(std::shared_ptr<const Views> other)
{
    if (baseline == other)
        return;
    baseline = std::move(other);
    const bool hasTwo = views && baseline && &views->profile() != &baseline->profile();
    comparison = hasTwo ? std::make_shared<const Comparison>(compare(*baseline, *views)) : nullptr;
}

} // namespace lscope
