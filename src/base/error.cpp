#include "base/error.h"

#include "base/strings.h"

#include <new>
#include <utility>

namespace lscope {

Error::Error(Problem problem)
    : std::runtime_error(problem.hint.empty() ? problem.message : problem.message + ' ' + problem.hint)
    , m_problem(std::move(problem))
{}

Error::Error(std::string message, std::string hint, std::string details)
    : Error(Problem{.message = std::move(message), .hint = std::move(hint), .details = std::move(details)})
{}

Error Error::usage(std::string message, std::string hint)
{
    return Error(Problem{.kind = ProblemKind::Usage, .message = std::move(message), .hint = std::move(hint)});
}

Error Error::cancelled()
{
    return Error(Problem{.kind = ProblemKind::Cancelled, .message = "Cancelled."});
}

Problem currentProblem()
{
    try {
        throw;
    } catch (const Error &error) {
        return error.problem();
    } catch (const std::bad_alloc &) {
        return {.message = "Layerscope ran out of memory.", .hint = "Try a smaller input, or fewer iterations."};
    } catch (const std::exception &error) {
        return {.message = "Unexpected error: " + shortened(firstLine(error.what()), 300), .details = error.what()};
    } catch (...) {
        return {.message = "Unexpected error of an unknown kind."};
    }
}

} // namespace lscope
