#pragma once

#include "analysis/query.h"

// What memory is made of at one moment.
namespace lscope {

struct Peak
{
    Figure bytes;
    std::int32_t step = -1; // -1 if no step rises above the start

    Moment moment() const { return {step + 1}; }
};

Peak peakOf(const Profile &profile, std::optional<StepSpan> steps = {});

// The peak; but after running out of memory, the moment at which that happened.
Moment shownMomentOf(const Profile &profile, std::optional<StepSpan> steps = {});

// One row of the peak view.
struct BlockFigures
{
    std::int64_t bytes = 0;
    BlockKind kind = BlockKind::Activation;
    std::string_view content;
    std::optional<double> sharePct;
    std::optional<std::string_view> lastUsePath; // the root's is empty, as everywhere
    std::string_view lastUseOp;
    Figure lastUseNo;
    Phase lastUsePhase = Phase::Forward;
    std::int64_t aliveSteps = 0;
    double aliveFrom = 0; // shares of the pass
    double aliveTo = 0;
};

// The blocks alive at the moment, largest first, but with the weights after all others. No rows where
// memory was not measured.
Table blocksTable(std::shared_ptr<const Profile> profile, Moment moment);

using BytesByKind = std::array<std::int64_t, Names<BlockKind>::all.size()>;
BytesByKind bytesByKind(const Table &blocks, const RowIds &rows);

// "57.3 MiB: activations 3.06 MiB, scratch 9.00 MiB, weights 44.6 MiB"
std::string compositionText(const BytesByKind &bytes);

} // namespace lscope
