#include "script/graph/scopedgraph.h"

#include "base/strings.h"
#include "script/graph/int8linears.h"
#include "script/graph/placement.h"

namespace lscope {
namespace {

c10::Symbol siteAttribute()
{
    static const c10::Symbol symbol = c10::Symbol::attr("layerscope_site");
    return symbol;
}

// A trace stores Python's stack as lines of "file(12): function", innermost first.
// The first frame outside PyTorch itself is the one that the model's author wrote.
std::string authorsFrame(std::string_view stack)
{
    std::string innermost;
    for (const std::string_view line : split(stack, '\n')) {
        const std::size_t close = line.rfind("): ");
        const std::size_t open = line.rfind('(', close);
        if (close == std::string_view::npos || open == std::string_view::npos)
            continue;
        if (contains(line, "/torch/jit/"))
            break;
        std::string place = std::format("{}:{}", line.substr(0, open), line.substr(open + 1, close - open - 1));
        if (!contains(line, "/torch/"))
            return place;
        if (innermost.empty())
            innermost = std::move(place);
    }
    return innermost;
}

} // namespace

c10::Symbol ScopedGraph::enter()
{
    static const c10::Symbol symbol = c10::Symbol::fromQualString("layerscope::enter");
    return symbol;
}

c10::Symbol ScopedGraph::leave()
{
    static const c10::Symbol symbol = c10::Symbol::fromQualString("layerscope::leave");
    return symbol;
}

void ScopedGraph::setSite(jit::Node *node, std::int32_t site)
{
    node->i_(siteAttribute(), site);
}

std::int32_t ScopedGraph::siteOf(const jit::Node *node)
{
    return node->hasAttribute(siteAttribute()) ? static_cast<std::int32_t>(node->i(siteAttribute())) : -1;
}

std::shared_ptr<jit::Graph> withoutBoundaries(std::shared_ptr<jit::Graph> graph)
{
    std::vector<jit::Node *> boundaries;
    forEachNode(graph->block(), [&](jit::Node *node) {
        if (node->kind() == ScopedGraph::enter() || node->kind() == ScopedGraph::leave())
            boundaries.push_back(node);
    });
    for (jit::Node *node : boundaries)
        node->destroy();
    return graph;
}

ScopedGraph scopedGraphOf(const ScriptModel &model, const std::string &method, c10::Device device)
{
    const ForeignFormat *format = model.foreignFormat();
    ScopedGraph scoped = format ? format->graphOf(model, device) : inlineMethod(model, method, device);
    if (!device.is_cpu())
        fitToGpu(scoped);
    if (!model.packedLinears().empty())
        usePackedLinears(model, scoped);
    return scoped;
}

std::string sourceLineOf(const jit::SourceRange &range)
{
    const jit::SourceRange original = range.findSourceRangeThatGenerated().value_or(range);
    if (!original.source() || original.source()->size() == 0)
        return {};
    if (original.start() == 0) {
        if (std::string frame = authorsFrame(original.source()->text_str().str()); !frame.empty())
            return frame;
    }
    const auto place = original.file_line_col();
    // Names under code/ are those of the archive's own generated source.
    if (!place || std::get<0>(*place).empty() || std::get<0>(*place).starts_with("code/"))
        return {};
    return std::format("{}:{}", std::get<0>(*place), std::get<1>(*place));
}

} // namespace lscope
